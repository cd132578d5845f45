/* PCW, the Windows API through which drivers publish counters. In a program it comes from
 * libperflua; in a Linux kernel module, from perflua.ko. `perflua ctrpp` generates the usual calls
 * from a kernelMode manifest, and docs/kernel.md tells the rest.
 *
 * Every function may sleep, and may be called from any thread, a callback included. */
#ifndef PERFLUA_PCW_H
#define PERFLUA_PCW_H

#include <perflua/wintypes.h>

EXTERN_C_START

/* NOLINTBEGIN(bugprone-reserved-identifier): the names are Windows' */

typedef LONG NTSTATUS;

#define NT_SUCCESS(status) ((NTSTATUS)(status) >= 0)

#define STATUS_SUCCESS ((NTSTATUS)0)
#define STATUS_UNSUCCESSFUL ((NTSTATUS)0xC0000001)
#define STATUS_INVALID_PARAMETER ((NTSTATUS)0xC000000D)
#define STATUS_NO_MEMORY ((NTSTATUS)0xC0000017)
#define STATUS_INTEGER_OVERFLOW ((NTSTATUS)0xC0000095)
#define STATUS_INSUFFICIENT_RESOURCES ((NTSTATUS)0xC000009A)
#define STATUS_NOT_SUPPORTED ((NTSTATUS)0xC00000BB)
#define STATUS_INVALID_PARAMETER_1 ((NTSTATUS)0xC00000EF)
#define STATUS_INVALID_PARAMETER_2 ((NTSTATUS)0xC00000F0)
#define STATUS_INVALID_PARAMETER_3 ((NTSTATUS)0xC00000F1)
#define STATUS_INVALID_PARAMETER_4 ((NTSTATUS)0xC00000F2)
#define STATUS_INVALID_PARAMETER_5 ((NTSTATUS)0xC00000F3)
#define STATUS_CANCELLED ((NTSTATUS)0xC0000120)
#define STATUS_INVALID_BUFFER_SIZE ((NTSTATUS)0xC0000206)

#define PAGED_CODE() ((void)0)

/* Lengths are in bytes, and no NUL is needed. */
typedef struct _UNICODE_STRING {
    USHORT Length;
    USHORT MaximumLength;
    PWSTR Buffer;
} UNICODE_STRING, *PUNICODE_STRING;
typedef const UNICODE_STRING *PCUNICODE_STRING;

/* In user space the characters of L"..." have 32 bits. A string made from one points at them as
 * they are, counts two bytes for each, and has this impossible MaximumLength to say so. The Pcw
 * functions understand that; code that reads Buffer itself should start from u"...". */
#define PERFLUA_UTF32_STRING 1

#define RTL_CONSTANT_STRING(literal)                                                      \
    {                                                                                     \
        (USHORT)((RTL_NUMBER_OF(literal) - 1) * sizeof(WCHAR)),                           \
            (USHORT)(sizeof((literal)[0]) == 4 ? PERFLUA_UTF32_STRING : sizeof(literal)), \
            (PWSTR)(void *)(literal)                                                      \
    }

#define DECLARE_CONST_UNICODE_STRING(name, literal) \
    const UNICODE_STRING name = RTL_CONSTANT_STRING(literal)

/* Points *Destination at the NUL-terminated Source, which may be NULL. */
static inline VOID RtlInitUnicodeString(PUNICODE_STRING Destination, PCWSTR Source)
{
    size_t count = 0;
    while (Source && count < 32766 && Source[count])
        count++;
    Destination->Length = (USHORT)(count * sizeof(WCHAR));
    Destination->MaximumLength = (USHORT)(Source ? (count + 1) * sizeof(WCHAR) : 0);
    Destination->Buffer = (PWSTR)Source;
}

#if __SIZEOF_WCHAR_T__ == 4
static inline VOID perflua_init_utf32_string(PUNICODE_STRING Destination, const wchar_t *Source)
{
    size_t count = 0;
    while (Source && count < 32766 && Source[count])
        count++;
    Destination->Length = (USHORT)(count * sizeof(WCHAR));
    Destination->MaximumLength = Source ? PERFLUA_UTF32_STRING : 0;
    Destination->Buffer = (PWSTR)(void *)Source;
}
#endif

#ifdef __cplusplus
extern "C++" {
/* A template, so that NULL chooses the function above. */
template <class = void>
static inline VOID RtlInitUnicodeString(PUNICODE_STRING Destination,
                                        const perflua_other_char *Source)
{
#if __SIZEOF_WCHAR_T__ == 4
    perflua_init_utf32_string(Destination, Source);
#else
    RtlInitUnicodeString(Destination, reinterpret_cast<PCWSTR>(Source));
#endif
}
}
#elif __SIZEOF_WCHAR_T__ == 4
/* clang-format off */
#define RtlInitUnicodeString(Destination, Source)        \
    _Generic((Source),                                   \
             wchar_t *: perflua_init_utf32_string,       \
             const wchar_t *: perflua_init_utf32_string, \
             default: RtlInitUnicodeString)((Destination), (Source))
/* clang-format on */
#endif

typedef struct _KEVENT {
    LONG SignalState;
} KEVENT, *PKEVENT;

/* Not 0 once the event is signalled. */
static inline LONG KeReadStateEvent(PKEVENT Event)
{
    return __atomic_load_n(&Event->SignalState, __ATOMIC_RELAXED);
}

#define PCW_VERSION_1 0x0100
#define PCW_VERSION_2 0x0200
#define PCW_CURRENT_VERSION PCW_VERSION_2

#define PCW_ANY_INSTANCE_ID 0xFFFFFFFFU

typedef struct _PCW_REGISTRATION *PPCW_REGISTRATION;
typedef struct _PCW_INSTANCE *PPCW_INSTANCE;
typedef struct _PCW_BUFFER *PPCW_BUFFER;

/* A counter is the Size (4 or 8) bytes at Data[StructIndex].Data + Offset. Id is 0 to 63. */
typedef struct _PCW_COUNTER_DESCRIPTOR {
    USHORT Id;
    USHORT StructIndex;
    USHORT Offset;
    USHORT Size;
} PCW_COUNTER_DESCRIPTOR, *PPCW_COUNTER_DESCRIPTOR;

typedef struct _PCW_DATA {
    const VOID *Data;
    ULONG Size;
} PCW_DATA, *PPCW_DATA;

/* Bit x of a CounterMask stands for the counter whose id is x. An InstanceMask is a pattern with
 * `*` and `?`. A callback may ignore both. */
typedef struct _PCW_COUNTER_INFORMATION {
    ULONG64 CounterMask;
    PCUNICODE_STRING InstanceMask;
} PCW_COUNTER_INFORMATION, *PPCW_COUNTER_INFORMATION;

typedef struct _PCW_MASK_INFORMATION {
    ULONG64 CounterMask;
    PCUNICODE_STRING InstanceMask;
    ULONG InstanceId;
    BOOLEAN CollectMultiple;
    PPCW_BUFFER Buffer;  /* for PcwAddInstance, until the callback returns */
    PKEVENT CancelEvent; /* signalled once nobody waits for the answer */
} PCW_MASK_INFORMATION, *PPCW_MASK_INFORMATION;

typedef union _PCW_CALLBACK_INFORMATION {
    PCW_COUNTER_INFORMATION AddCounter;
    PCW_COUNTER_INFORMATION RemoveCounter;
    PCW_MASK_INFORMATION EnumerateInstances;
    PCW_MASK_INFORMATION CollectData;
} PCW_CALLBACK_INFORMATION, *PPCW_CALLBACK_INFORMATION;

typedef enum _PCW_CALLBACK_TYPE {
    PcwCallbackAddCounter = 0,
    PcwCallbackRemoveCounter,
    PcwCallbackEnumerateInstances,
    PcwCallbackCollectData
} PCW_CALLBACK_TYPE, *PPCW_CALLBACK_TYPE;

/* May sleep, and may run on several threads at once. An error does not stop the request. */
typedef NTSTATUS PCW_CALLBACK(PCW_CALLBACK_TYPE Type, PPCW_CALLBACK_INFORMATION Info,
                              PVOID Context);
typedef PCW_CALLBACK *PPCW_CALLBACK;

/* Linux has no silos, so the two mean the same. */
typedef enum _PCW_REGISTRATION_FLAGS {
    PcwRegistrationNone = 0,
    PcwRegistrationSiloNeutral = 1
} PCW_REGISTRATION_FLAGS;

typedef struct _PCW_REGISTRATION_INFORMATION {
    ULONG Version;
    PCUNICODE_STRING Name;
    ULONG CounterCount;
    PPCW_COUNTER_DESCRIPTOR Counters;
    PPCW_CALLBACK Callback; /* may be NULL */
    PVOID CallbackContext;
    PCW_REGISTRATION_FLAGS Flags; /* read from version 2 on */
} PCW_REGISTRATION_INFORMATION, *PPCW_REGISTRATION_INFORMATION;

/* NOLINTEND(bugprone-reserved-identifier) */

/* Publishes the set Info->Name, together with any other registration of that name. Copies what it
 * needs of *Info. Fails with STATUS_INVALID_PARAMETER_2 for a fault in *Info, INTEGER_OVERFLOW for
 * more than 64 counters, or NO_MEMORY. */
PERFLUA_API NTSTATUS PcwRegister(PPCW_REGISTRATION *Registration,
                                 PPCW_REGISTRATION_INFORMATION Info);

/* Waits for the registration's running callbacks and closes its remaining instances, whose handles
 * must not be used again. Accepts NULL. */
PERFLUA_API VOID PcwUnregister(PPCW_REGISTRATION Registration);

/* Publishes an instance whose blocks, one for each struct, are read in place until it is closed.
 * Fails with STATUS_INVALID_PARAMETER_4 if Count is too small, INTEGER_OVERFLOW if it is absurd,
 * INVALID_BUFFER_SIZE if a block is too short for its counters, or NO_MEMORY. */
PERFLUA_API NTSTATUS PcwCreateInstance(PPCW_INSTANCE *Instance, PPCW_REGISTRATION Registration,
                                       PCUNICODE_STRING Name, ULONG Count, PPCW_DATA Data);

/* Once this returns, the instance's blocks may be freed. Accepts NULL. */
PERFLUA_API VOID PcwCloseInstance(PPCW_INSTANCE Instance);

/* Reports an instance from a callback, copying its values at once. Count and Data are ignored when
 * enumerating. Fails as PcwCreateInstance does. */
PERFLUA_API NTSTATUS PcwAddInstance(PPCW_BUFFER Buffer, PCUNICODE_STRING Name, ULONG Id,
                                    ULONG Count, PPCW_DATA Data);

EXTERN_C_END

#endif
