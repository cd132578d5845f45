/* The older source annotations, and the keywords of Microsoft's compiler. */
#ifndef PERFLUA_WINDOWS_SAL_H
#define PERFLUA_WINDOWS_SAL_H

#include <perflua/wintypes.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the names are Windows' */

/* The headers of libstdc++ and of Linux use these two as names. */
#if !defined(__cplusplus) && !defined(__KERNEL__)
#define __in
#define __out
#endif
#define __in_opt
#define __in_bcount(size)
#define __in_ecount(count)
#define __inout
#define __inout_opt
#define __inout_bcount(size)
#define __out_opt
#define __out_bcount(size)
#define __out_ecount(count)

#define __int32 int
#define __int64 long long
#define _countof(array) RTL_NUMBER_OF(array)

/* NOLINTEND(bugprone-reserved-identifier) */

#endif
