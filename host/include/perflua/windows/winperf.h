#include <perflua/perflib.h>

#include "winnt.h"
