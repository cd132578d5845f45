/* PerfLib V2, the Windows performance counter API, under Windows' names and layouts. For C11 and
 * C++11. Link with -lperflua. The manual's native.md and consumer-api.md list the differences.
 *
 * A function that returns ULONG returns ERROR_SUCCESS or an error code. One that returns a pointer
 * returns NULL on failure, with the code in GetLastError(). */
#ifndef PERFLUA_PERFLIB_H
#define PERFLUA_PERFLIB_H

#include "winerror.h"
#include "winperf.h"
#include "wintypes.h"

/* Tells this header from Windows' own. */
#define PERFLUA_PERFLIB 1

EXTERN_C_START

#define PERF_PROVIDER_USER_MODE 0
#define PERF_PROVIDER_KERNEL_MODE 1
#define PERF_PROVIDER_DRIVER 2

#define PERF_COUNTERSET_FLAG_MULTIPLE 2
#define PERF_COUNTERSET_FLAG_AGGREGATE 4
#define PERF_COUNTERSET_FLAG_HISTORY 8
#define PERF_COUNTERSET_FLAG_INSTANCE 16

#define PERF_COUNTERSET_SINGLE_INSTANCE 0
#define PERF_COUNTERSET_MULTI_INSTANCES 2
#define PERF_COUNTERSET_SINGLE_AGGREGATE 4
#define PERF_COUNTERSET_MULTI_AGGREGATE 6
#define PERF_COUNTERSET_SINGLE_AGGREGATE_HISTORY 12
#define PERF_COUNTERSET_INSTANCE_AGGREGATE 22

#define PERF_AGGREGATE_UNDEFINED 0
#define PERF_AGGREGATE_TOTAL 1
#define PERF_AGGREGATE_AVG 2
#define PERF_AGGREGATE_MIN 3
#define PERF_AGGREGATE_MAX 4
#define PERF_AGGREGATE_INSTANCE PERFLUA_TEXT("_Total")

#define PERF_ATTRIB_BY_REFERENCE 0x01
#define PERF_ATTRIB_NO_DISPLAYABLE 0x02
#define PERF_ATTRIB_NO_GROUP_SEPARATOR 0x04
#define PERF_ATTRIB_DISPLAY_AS_REAL 0x08
#define PERF_ATTRIB_DISPLAY_AS_HEX 0x10

#define PERF_WILDCARD_COUNTER 0xFFFFFFFF
#define PERF_WILDCARD_INSTANCE PERFLUA_TEXT("*")
#define PERF_MAX_INSTANCE_NAME 1024

/* Providers */

/* A template: this, then NumCounters of PERF_COUNTER_INFO. */
typedef struct _PERF_COUNTERSET_INFO {
    GUID CounterSetGuid;
    GUID ProviderGuid;
    ULONG NumCounters;
    ULONG InstanceType;
} PERF_COUNTERSET_INFO, *PPERF_COUNTERSET_INFO;

typedef struct _PERF_COUNTER_INFO {
    ULONG CounterId;
    ULONG Type;
    ULONGLONG Attrib;
    ULONG Size; /* ignored: the type decides */
    ULONG DetailLevel;
    LONG Scale;
    ULONG Offset; /* set by PerfSetCounterSetInfo: where the slot is in an instance block */
} PERF_COUNTER_INFO, *PPERF_COUNTER_INFO;

/* An instance block: this, an 8-byte slot for each counter, and the name. A provider may write
 * the slots directly. */
typedef struct _PERF_COUNTERSET_INSTANCE {
    GUID CounterSetGuid;
    ULONG dwSize;
    ULONG InstanceId;
    ULONG InstanceNameOffset;
    ULONG InstanceNameSize; /* in bytes, with the NUL */
} PERF_COUNTERSET_INSTANCE, *PPERF_COUNTERSET_INSTANCE;

/* What a ControlCallback is asked. Its buffer holds a WNODE_HEADER and then, for the first two, a
 * PERF_COUNTER_IDENTITY; for the others, the machine's name. */
#define PERF_ADD_COUNTER 1
#define PERF_REMOVE_COUNTER 2
#define PERF_ENUM_INSTANCES 3
#define PERF_COLLECT_START 5
#define PERF_COLLECT_END 6
#define PERF_FILTER 9 /* never sent */

typedef struct _WNODE_HEADER {
    ULONG BufferSize;
    ULONG ProviderId;
    ULONG64 HistoricalContext;
    LARGE_INTEGER TimeStamp;
    GUID Guid; /* the provider's */
    ULONG ClientContext;
    ULONG Flags;
} WNODE_HEADER, *PWNODE_HEADER;

/* Followed by its two strings. The size and the offsets count from here. */
typedef struct _PERF_COUNTER_IDENTITY {
    GUID CounterSetGuid;
    ULONG BufferSize;
    ULONG CounterId;
    ULONG InstanceId;
    ULONG MachineOffset;
    ULONG NameOffset; /* 0 in a single-instance set */
    ULONG Reserved;
} PERF_COUNTER_IDENTITY, *PPERF_COUNTER_IDENTITY;

/* Runs on a thread of the library's, one call at a time. Consumers wait one second for it. A
 * result other than 0 refuses an add, an enumeration or a collection, and they see that code. */
typedef ULONG(WINAPI *PERFLIBREQUEST)(ULONG RequestCode, PVOID Buffer, ULONG BufferSize);

typedef LPVOID(CALLBACK *PERF_MEM_ALLOC)(SIZE_T AllocSize, LPVOID pContext);
typedef void(CALLBACK *PERF_MEM_FREE)(LPVOID pBuffer, LPVOID pContext);

typedef struct _PROVIDER_CONTEXT {
    DWORD ContextSize;
    DWORD Reserved;
    PERFLIBREQUEST ControlCallback;
    PERF_MEM_ALLOC MemAllocRoutine; /* for the handle, its sets and their instance blocks */
    PERF_MEM_FREE MemFreeRoutine;
    LPVOID pMemContext;
} PERF_PROVIDER_CONTEXT, *PPERF_PROVIDER_CONTEXT;

/* The callback and the context may be NULL. */
PERFLUA_API ULONG WINAPI PerfStartProvider(LPCGUID ProviderGuid, PERFLIBREQUEST ControlCallback,
                                           HANDLE *Provider);
PERFLUA_API ULONG WINAPI PerfStartProviderEx(LPCGUID ProviderGuid,
                                             PPERF_PROVIDER_CONTEXT ProviderContext,
                                             HANDLE *Provider);

/* Waits for a running callback, and frees the handle and all its instances. */
PERFLUA_API ULONG WINAPI PerfStopProvider(HANDLE Provider);

/* Not on Windows. Gives consumers the names, help and relations that templates lack, so that
 * nothing needs installing. `perflua ctrpp` generates the call and its bytes. Once for a handle. */
PERFLUA_API ULONG WINAPI PerfluaDescribeProvider(HANDLE Provider, const void *Schema, ULONG Size);

PERFLUA_API ULONG WINAPI PerfSetCounterSetInfo(HANDLE Provider, PPERF_COUNTERSET_INFO Template,
                                               ULONG TemplateSize);

/* The name and the id together are the key. Names may be written u"..." or L"...". */
PERFLUA_API PPERF_COUNTERSET_INSTANCE WINAPI PerfCreateInstance(HANDLE Provider,
                                                                LPCGUID CounterSetGuid, PCWSTR Name,
                                                                ULONG Id);
PERFLUA_API PPERF_COUNTERSET_INSTANCE WINAPI PerfQueryInstance(HANDLE Provider,
                                                               LPCGUID CounterSetGuid, PCWSTR Name,
                                                               ULONG Id);

/* What those two become when given a wchar_t name. */
PERFLUA_API PPERF_COUNTERSET_INSTANCE WINAPI PerfluaCreateInstanceWide(HANDLE Provider,
                                                                       LPCGUID CounterSetGuid,
                                                                       const wchar_t *Name,
                                                                       ULONG Id);
PERFLUA_API PPERF_COUNTERSET_INSTANCE WINAPI PerfluaQueryInstanceWide(HANDLE Provider,
                                                                      LPCGUID CounterSetGuid,
                                                                      const wchar_t *Name,
                                                                      ULONG Id);

/* No other thread may be updating the instance. */
PERFLUA_API ULONG WINAPI PerfDeleteInstance(HANDLE Provider, PPERF_COUNTERSET_INSTANCE Instance);

/* Atomic, lock-free and wrapping. The function's width must be the counter's. */
PERFLUA_API ULONG WINAPI PerfSetULongCounterValue(HANDLE Provider,
                                                  PPERF_COUNTERSET_INSTANCE Instance,
                                                  ULONG CounterId, ULONG Value);
PERFLUA_API ULONG WINAPI PerfIncrementULongCounterValue(HANDLE Provider,
                                                        PPERF_COUNTERSET_INSTANCE Instance,
                                                        ULONG CounterId, ULONG Value);
PERFLUA_API ULONG WINAPI PerfDecrementULongCounterValue(HANDLE Provider,
                                                        PPERF_COUNTERSET_INSTANCE Instance,
                                                        ULONG CounterId, ULONG Value);
PERFLUA_API ULONG WINAPI PerfSetULongLongCounterValue(HANDLE Provider,
                                                      PPERF_COUNTERSET_INSTANCE Instance,
                                                      ULONG CounterId, ULONGLONG Value);
PERFLUA_API ULONG WINAPI PerfIncrementULongLongCounterValue(HANDLE Provider,
                                                            PPERF_COUNTERSET_INSTANCE Instance,
                                                            ULONG CounterId, ULONGLONG Value);
PERFLUA_API ULONG WINAPI PerfDecrementULongLongCounterValue(HANDLE Provider,
                                                            PPERF_COUNTERSET_INSTANCE Instance,
                                                            ULONG CounterId, ULONGLONG Value);

/* Each collection reads the counter from `Address`, until the instance is deleted or this is called
 * again. NULL gives it no value. For PERF_COUNTER_TEXT, it is a NUL-terminated WCHAR string. */
PERFLUA_API ULONG WINAPI PerfSetCounterRefValue(HANDLE Provider, PPERF_COUNTERSET_INSTANCE Instance,
                                                ULONG CounterId, PVOID Address);

/* The clock that consumers compare timer counters with: 10,000,000 ticks a second. */
PERFLUA_API BOOL WINAPI QueryPerformanceCounter(LARGE_INTEGER *Count);
PERFLUA_API BOOL WINAPI QueryPerformanceFrequency(LARGE_INTEGER *Frequency);

/* Consumers */

typedef struct _SYSTEMTIME {
    WORD wYear;
    WORD wMonth;
    WORD wDayOfWeek;
    WORD wDay;
    WORD wHour;
    WORD wMinute;
    WORD wSecond;
    WORD wMilliseconds;
} SYSTEMTIME, *PSYSTEMTIME, *LPSYSTEMTIME;

typedef enum _PerfRegInfoType {
    PERF_REG_COUNTERSET_STRUCT = 1,
    PERF_REG_COUNTER_STRUCT = 2,
    PERF_REG_COUNTERSET_NAME_STRING = 3,
    PERF_REG_COUNTERSET_HELP_STRING = 4,
    PERF_REG_COUNTER_NAME_STRINGS = 5,
    PERF_REG_COUNTER_HELP_STRINGS = 6,
    PERF_REG_PROVIDER_NAME = 7,
    PERF_REG_PROVIDER_GUID = 8,
    PERF_REG_COUNTERSET_ENGLISH_NAME = 9,
    PERF_REG_COUNTER_ENGLISH_NAMES = 10,
} PerfRegInfoType;

typedef struct _PERF_COUNTERSET_REG_INFO {
    GUID CounterSetGuid;
    ULONG CounterSetType;
    ULONG DetailLevel;
    ULONG NumCounters;
    ULONG InstanceType;
} PERF_COUNTERSET_REG_INFO, *PPERF_COUNTERSET_REG_INFO;

/* An id that is not used is 0xFFFFFFFF. */
typedef struct _PERF_COUNTER_REG_INFO {
    ULONG CounterId;
    ULONG Type;
    ULONGLONG Attrib;
    ULONG DetailLevel;
    LONG DefaultScale;
    ULONG BaseCounterId;
    ULONG PerfTimeId;
    ULONG PerfFreqId;
    ULONG MultiId;
    ULONG AggregateFunc;
    ULONG Reserved;
} PERF_COUNTER_REG_INFO, *PPERF_COUNTER_REG_INFO;

/* Followed by dwCounters of PERF_STRING_COUNTER_HEADER, then the strings. */
typedef struct _PERF_STRING_BUFFER_HEADER {
    DWORD dwSize;
    DWORD dwCounters;
} PERF_STRING_BUFFER_HEADER, *PPERF_STRING_BUFFER_HEADER;

typedef struct _PERF_STRING_COUNTER_HEADER {
    DWORD dwCounterId;
    DWORD dwOffset; /* from the buffer header; 0xFFFFFFFF for no string */
} PERF_STRING_COUNTER_HEADER, *PPERF_STRING_COUNTER_HEADER;

/* Followed by the name. Here and below, a size includes padding to a multiple of 8. */
typedef struct _PERF_INSTANCE_HEADER {
    ULONG Size;
    ULONG InstanceId;
} PERF_INSTANCE_HEADER, *PPERF_INSTANCE_HEADER;

/* Followed, for a multi-instance set, by a pattern for the instances' names. */
typedef struct _PERF_COUNTER_IDENTIFIER {
    GUID CounterSetGuid;
    ULONG Status;
    ULONG Size;
    ULONG CounterId;
    ULONG InstanceId;
    ULONG Index;
    ULONG Reserved;
} PERF_COUNTER_IDENTIFIER, *PPERF_COUNTER_IDENTIFIER;

/* Followed by dwNumCounters blocks, each starting with a PERF_COUNTER_HEADER. */
typedef struct _PERF_DATA_HEADER {
    ULONG dwTotalSize;
    ULONG dwNumCounters;
    LONGLONG PerfTimeStamp;
    LONGLONG PerfTime100NSec;
    LONGLONG PerfFreq;
    SYSTEMTIME SystemTime;
} PERF_DATA_HEADER, *PPERF_DATA_HEADER;

typedef enum _PerfCounterDataType {
    PERF_ERROR_RETURN = 0,
    PERF_SINGLE_COUNTER = 1,
    PERF_MULTIPLE_COUNTERS = 2,
    PERF_MULTIPLE_INSTANCES = 4,
    PERF_COUNTERSET = 6,
} PerfCounterDataType;

typedef struct _PERF_COUNTER_HEADER {
    ULONG dwStatus;
    PerfCounterDataType dwType;
    ULONG dwSize;
    ULONG Reserved;
} PERF_COUNTER_HEADER, *PPERF_COUNTER_HEADER;

/* Followed by dwCounters ids. */
typedef struct _PERF_MULTI_COUNTERS {
    ULONG dwSize;
    ULONG dwCounters;
} PERF_MULTI_COUNTERS, *PPERF_MULTI_COUNTERS;

typedef struct _PERF_MULTI_INSTANCES {
    ULONG dwTotalSize;
    ULONG dwInstances;
} PERF_MULTI_INSTANCES, *PPERF_MULTI_INSTANCES;

/* Followed by the raw value. */
typedef struct _PERF_COUNTER_DATA {
    ULONG dwDataSize;
    ULONG dwSize;
} PERF_COUNTER_DATA, *PPERF_COUNTER_DATA;

/* `Machine` is NULL for this one. A buffer that is too short gives ERROR_NOT_ENOUGH_MEMORY, and
 * the size needed in the last argument. */
PERFLUA_API ULONG WINAPI PerfEnumerateCounterSet(LPCWSTR Machine, LPGUID CounterSetIds, DWORD Count,
                                                 LPDWORD CountActual);
PERFLUA_API ULONG WINAPI PerfEnumerateCounterSetInstances(LPCWSTR Machine, LPCGUID CounterSetId,
                                                          PPERF_INSTANCE_HEADER Instances,
                                                          DWORD Size, LPDWORD SizeActual);
PERFLUA_API ULONG WINAPI PerfQueryCounterSetRegistrationInfo(LPCWSTR Machine, LPCGUID CounterSetId,
                                                             PerfRegInfoType RequestCode,
                                                             DWORD RequestLangId, LPBYTE RegInfo,
                                                             DWORD Size, LPDWORD SizeActual);
PERFLUA_API ULONG WINAPI PerfOpenQueryHandle(LPCWSTR Machine, HANDLE *Query);
PERFLUA_API ULONG WINAPI PerfCloseQueryHandle(HANDLE Query);
PERFLUA_API ULONG WINAPI PerfQueryCounterInfo(HANDLE Query, PPERF_COUNTER_IDENTIFIER Counters,
                                              DWORD Size, LPDWORD SizeActual);
PERFLUA_API ULONG WINAPI PerfQueryCounterData(HANDLE Query, PPERF_DATA_HEADER CounterBlock,
                                              DWORD Size, LPDWORD SizeActual);

/* These succeed even if some identifiers fail: check the Status of each. */
PERFLUA_API ULONG WINAPI PerfAddCounters(HANDLE Query, PPERF_COUNTER_IDENTIFIER Counters,
                                         DWORD Size);
PERFLUA_API ULONG WINAPI PerfDeleteCounters(HANDLE Query, PPERF_COUNTER_IDENTIFIER Counters,
                                            DWORD Size);

EXTERN_C_END

/* L"..." has 32-bit characters here, unless -fshort-wchar is given. */
#ifdef __cplusplus

#if __SIZEOF_WCHAR_T__ == 2
#define PERFLUA_CALL_WIDE(verb, name) \
    Perf##verb##Instance(Provider, Set, reinterpret_cast<PCWSTR>(name), Id)
#else
#define PERFLUA_CALL_WIDE(verb, name) Perflua##verb##InstanceWide(Provider, Set, name, Id)
#endif

/* Templates, so that a NULL name is not ambiguous. */
extern "C++" {
template <typename = void>
PPERF_COUNTERSET_INSTANCE PerfCreateInstance(HANDLE Provider, LPCGUID Set,
                                             const perflua_other_char *Name, ULONG Id)
{
    return PERFLUA_CALL_WIDE(Create, Name);
}

template <typename = void>
PPERF_COUNTERSET_INSTANCE PerfQueryInstance(HANDLE Provider, LPCGUID Set,
                                            const perflua_other_char *Name, ULONG Id)
{
    return PERFLUA_CALL_WIDE(Query, Name);
}
}

#elif __SIZEOF_WCHAR_T__ != 2

/* clang-format off */
#define PERFLUA_CHOOSE(verb, name)                                       \
    __extension__ _Generic((name),                                       \
                           wchar_t *: Perflua##verb##InstanceWide,       \
                           const wchar_t *: Perflua##verb##InstanceWide, \
                           default: Perf##verb##Instance)
/* clang-format on */

#define PerfCreateInstance(Provider, Set, Name, Id) \
    (PERFLUA_CHOOSE(Create, Name))(Provider, Set, Name, Id)
#define PerfQueryInstance(Provider, Set, Name, Id) \
    (PERFLUA_CHOOSE(Query, Name))(Provider, Set, Name, Id)

#endif

#endif
