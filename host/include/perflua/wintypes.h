/* The Windows base types that <perflua/perflib.h> and <perflua/pcw.h> share, at their Windows
 * widths: ULONG has 32 bits and WCHAR 16. For C11, C++11 and Linux kernel modules. */
#ifndef PERFLUA_WINTYPES_H
#define PERFLUA_WINTYPES_H

#ifdef __KERNEL__
#include <linux/stddef.h>
#include <linux/string.h>
#include <linux/types.h>
#define PERFLUA_API
#else
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#define PERFLUA_API __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
#define EXTERN_C extern "C"
#define EXTERN_C_START extern "C" {
#define EXTERN_C_END }
#define FORCEINLINE inline
#define C_ASSERT(condition) static_assert(condition, #condition)
#else
#define EXTERN_C extern
#define EXTERN_C_START
#define EXTERN_C_END
#define FORCEINLINE static inline
#define C_ASSERT(condition) _Static_assert(condition, #condition)
#endif

/* Lets every file that includes a header define the same variable. */
#define DECLSPEC_SELECTANY __attribute__((weak))

#define WINAPI
#define NTAPI
#define APIENTRY
#ifndef __cdecl
#define __cdecl
#endif
#ifndef __stdcall
#define __stdcall
#endif
#ifndef CALLBACK
#define CALLBACK
#endif
#ifndef CONST
#define CONST const
#endif
#ifndef VOID
#define VOID void
#endif
#ifndef TRUE
#define TRUE 1
#endif
#ifndef FALSE
#define FALSE 0
#endif

/* NOLINTBEGIN(bugprone-reserved-identifier): the names are Windows' */

typedef char CHAR, *PCHAR, *PSTR, *LPSTR;
typedef const char *PCSTR, *LPCSTR;
typedef int8_t INT8, *PINT8;
typedef uint8_t UCHAR, *PUCHAR, BYTE, *PBYTE, *LPBYTE, BOOLEAN, *PBOOLEAN, UINT8, *PUINT8;
typedef int16_t SHORT, *PSHORT, INT16, *PINT16;
typedef uint16_t USHORT, *PUSHORT, WORD, *PWORD, *LPWORD, UINT16, *PUINT16;
typedef int32_t BOOL, *PBOOL, *LPBOOL, INT, *PINT, *LPINT, LONG, *PLONG, *LPLONG, LONG32, *PLONG32,
    INT32, *PINT32, HRESULT;
typedef uint32_t UINT, *PUINT, ULONG, *PULONG, DWORD, *PDWORD, *LPDWORD, ULONG32, *PULONG32,
    DWORD32, *PDWORD32, UINT32, *PUINT32;
typedef long long LONGLONG, *PLONGLONG, LONG64, *PLONG64, INT64, *PINT64;
typedef unsigned long long ULONGLONG, *PULONGLONG, ULONG64, *PULONG64, DWORD64, *PDWORD64,
    DWORDLONG, *PDWORDLONG, UINT64, *PUINT64;
typedef long LONG_PTR, *PLONG_PTR, INT_PTR, *PINT_PTR;
typedef uintptr_t ULONG_PTR, *PULONG_PTR, UINT_PTR, *PUINT_PTR, DWORD_PTR, *PDWORD_PTR;
typedef size_t SIZE_T, *PSIZE_T;
typedef void *PVOID, *LPVOID, *HANDLE;
typedef const void *LPCVOID;
typedef HANDLE *PHANDLE, *LPHANDLE;

/* A WCHAR is a character of u"..."; with -fshort-wchar, of L"..." as on Windows. C++ tells the two
 * apart even then, so the functions that take names have an overload for the other kind. */
#if !defined(__cplusplus)
typedef uint16_t WCHAR;
#define PERFLUA_TEXT(literal) u##literal
#elif __SIZEOF_WCHAR_T__ == 2
typedef wchar_t WCHAR;
typedef char16_t perflua_other_char;
#define PERFLUA_TEXT(literal) L##literal
#else
typedef char16_t WCHAR;
typedef wchar_t perflua_other_char;
#define PERFLUA_TEXT(literal) u##literal
#endif
typedef WCHAR *PWCHAR, *PWCH, *PWSTR, *LPWSTR;
typedef const WCHAR *PCWCH, *PCWSTR, *LPCWSTR;

typedef struct _GUID {
    ULONG Data1;
    USHORT Data2;
    USHORT Data3;
    UCHAR Data4[8];
} GUID, *LPGUID;
typedef const GUID *LPCGUID;

/* Any number of files may define one GUID, with or without INITGUID. */
#ifdef __cplusplus
#define PERFLUA_SHARED_GUID extern "C" DECLSPEC_SELECTANY const GUID
#else
#define PERFLUA_SHARED_GUID DECLSPEC_SELECTANY const GUID
#endif
#define DEFINE_GUID(name, data1, data2, data3, ...) \
    PERFLUA_SHARED_GUID name = {data1, data2, data3, {__VA_ARGS__}}

#ifdef __cplusplus
typedef const GUID &REFGUID;
extern "C++" {
inline bool IsEqualGUID(REFGUID a, REFGUID b)
{
    return memcmp(&a, &b, sizeof a) == 0;
}

inline bool operator==(REFGUID a, REFGUID b)
{
    return IsEqualGUID(a, b);
}

inline bool operator!=(REFGUID a, REFGUID b)
{
    return !IsEqualGUID(a, b);
}
}
#else
typedef const GUID *REFGUID;
#define IsEqualGUID(a, b) (memcmp((a), (b), sizeof(GUID)) == 0)
#endif

typedef union _LARGE_INTEGER {
    __extension__ struct {
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
        LONG HighPart;
        ULONG LowPart;
#else
        ULONG LowPart;
        LONG HighPart;
#endif
    };
    LONGLONG QuadPart;
} LARGE_INTEGER, *PLARGE_INTEGER;

typedef union _ULARGE_INTEGER {
    __extension__ struct {
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
        ULONG HighPart;
        ULONG LowPart;
#else
        ULONG LowPart;
        ULONG HighPart;
#endif
    };
    ULONGLONG QuadPart;
} ULARGE_INTEGER, *PULARGE_INTEGER;

#define FIELD_OFFSET(type, field) offsetof(type, field)
#define RTL_FIELD_SIZE(type, field) (sizeof(((type *)0)->field))
#define RTL_NUMBER_OF(array) (sizeof(array) / sizeof((array)[0]))
#ifndef ARRAYSIZE
#define ARRAYSIZE(array) RTL_NUMBER_OF(array)
#endif
#define UNREFERENCED_PARAMETER(parameter) ((void)(parameter))
#define RtlZeroMemory(destination, length) ((void)memset((destination), 0, (length)))
#define RtlCopyMemory(destination, source, length) ((void)memcpy((destination), (source), (length)))
#define ZeroMemory RtlZeroMemory
#define CopyMemory RtlCopyMemory

/* Source annotations mean nothing here. The older ones are in windows/sal.h. */
#ifndef _In_
#define _In_
#define _In_opt_
#define _In_z_
#define _In_opt_z_
#define _In_reads_(count)
#define _In_reads_opt_(count)
#define _In_reads_bytes_(size)
#define _In_reads_bytes_opt_(size)
#define _Inout_
#define _Inout_opt_
#define _Inout_updates_(count)
#define _Inout_updates_bytes_(size)
#define _Out_
#define _Out_opt_
#define _Out_writes_(count)
#define _Out_writes_bytes_(size)
#define _Out_writes_opt_(count)
#define _Out_writes_bytes_opt_(size)
#define _Out_writes_to_(count, used)
#define _Out_writes_bytes_to_(size, used)
#define _Out_cap_post_count_(count, used)
#define _Outptr_
#define _Outptr_opt_
#define _Ret_maybenull_
#define _Check_return_
#define _Must_inspect_result_
#define _Success_(condition)
#define _Function_class_(name)
#define _IRQL_requires_(level)
#define _IRQL_requires_max_(level)
#define _IRQL_requires_same_
#define _Use_decl_annotations_
#endif

/* NOLINTEND(bugprone-reserved-identifier) */

#endif
