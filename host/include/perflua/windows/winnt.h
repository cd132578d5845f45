/* With this folder on the include path, counter code keeps its Windows #include lines. They also
 * bring these names, which are too common for <perflua/...> to take. */
#ifndef PERFLUA_WINDOWS_WINNT_H
#define PERFLUA_WINDOWS_WINNT_H

#include <perflua/wintypes.h>

#include "sal.h"

/* Without -fshort-wchar, L"name" in a PCWSTR would read as "n", and C would only warn. */
#if !defined(__cplusplus) && __SIZEOF_WCHAR_T__ != 2
#pragma GCC diagnostic error "-Wincompatible-pointer-types"
#endif

#define IN
#define OUT
#define OPTIONAL

#define TEXT(literal) PERFLUA_TEXT(literal)

#define INVALID_HANDLE_VALUE ((HANDLE)(LONG_PTR)-1)

#define MAXULONG 0xFFFFFFFFU
#define MAXDWORD 0xFFFFFFFFU

/* For by-reference counters, live blocks and the slots of an instance block. */
#define InterlockedAdd(target, amount) __atomic_add_fetch((target), (amount), __ATOMIC_SEQ_CST)
#define InterlockedExchangeAdd(target, amount) \
    __atomic_fetch_add((target), (amount), __ATOMIC_SEQ_CST)
#define InterlockedExchange(target, value) __atomic_exchange_n((target), (value), __ATOMIC_SEQ_CST)
#define InterlockedCompareExchange(target, value, expected) \
    __sync_val_compare_and_swap((target), (expected), (value))
#define InterlockedIncrement(target) InterlockedAdd(target, 1)
#define InterlockedDecrement(target) __atomic_sub_fetch((target), 1, __ATOMIC_SEQ_CST)

#define InterlockedAdd64 InterlockedAdd
#define InterlockedExchangeAdd64 InterlockedExchangeAdd
#define InterlockedExchange64 InterlockedExchange
#define InterlockedCompareExchange64 InterlockedCompareExchange
#define InterlockedIncrement64 InterlockedIncrement
#define InterlockedDecrement64 InterlockedDecrement

#endif
