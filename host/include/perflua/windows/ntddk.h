#include <perflua/pcw.h>

#include "winnt.h"
