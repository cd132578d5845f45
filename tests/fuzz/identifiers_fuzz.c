/* The input is the block of PERF_COUNTER_IDENTIFIERs that a program gives PerfAddCounters. */
#include <stdlib.h>
#include <string.h>

#include <perflua/perflib.h>

#include "base/utf.h"
#include "fuzz.h"
#include "sample.h"

static void put_identifier(pl_buffer *out, uint32_t key, ULONG counter, const char *name)
{
    pl_buffer units = {0};
    pl_utf16_append_utf8(&units, name, strlen(name));
    while (*name && (units.length % 8 || units.data[units.length - 2]))
        pl_buffer_append(&units, &(WCHAR){0}, sizeof(WCHAR));
    PERF_COUNTER_IDENTIFIER header = {.Size = (ULONG)(sizeof header + units.length),
                                      .CounterId = counter,
                                      .InstanceId = PL_NO_ID};
    memcpy(&header.CounterSetGuid, &sample_set(key)->guid, sizeof(GUID));
    pl_buffer_append(out, &header, sizeof header);
    pl_buffer_append(out, units.data, units.length);
    pl_buffer_free(&units);
}

void fuzz_start(void)
{
    sample_load();
    pl_buffer seed = {0};
    put_identifier(&seed, 1, PERF_WILDCARD_COUNTER, "*");
    put_identifier(&seed, 1, 4, "sda");
    fuzz_seed(&seed);
    put_identifier(&seed, 1, 2, "_Total");
    put_identifier(&seed, 2, PERF_WILDCARD_COUNTER, "");
    put_identifier(&seed, 3, 0, "");
    fuzz_seed(&seed);
}

/* Counts the identifiers that succeeded. Nothing but their Status differs from `before`. */
static ULONG count_successes(const char *before, const char *after, size_t length)
{
    ULONG count = 0;
    PERF_COUNTER_IDENTIFIER given, returned;
    for (size_t at = 0; at < length; at += given.Size) {
        REQUIRE(length - at >= sizeof given);
        memcpy(&given, before + at, sizeof given);
        memcpy(&returned, after + at, sizeof returned);
        REQUIRE(given.Size >= sizeof given && given.Size <= length - at);
        count += returned.Status == ERROR_SUCCESS;
        given.Status = returned.Status;
        REQUIRE(memcmp(&given, &returned, sizeof given) == 0);
        size_t name = at + sizeof given;
        REQUIRE(memcmp(before + name, after + name, given.Size - sizeof given) == 0);
    }
    return count;
}

static void check_data(HANDLE query, ULONG added)
{
    DWORD size;
    REQUIRE(PerfQueryCounterData(query, NULL, 0, &size) == ERROR_NOT_ENOUGH_MEMORY);
    PERF_DATA_HEADER *data = malloc(size);
    REQUIRE(PerfQueryCounterData(query, data, size, &size) == ERROR_SUCCESS);
    REQUIRE(data->dwTotalSize == size && data->dwNumCounters == added);
    size_t at = sizeof *data;
    for (ULONG i = 0; i < added; i++) {
        const PERF_COUNTER_HEADER *block = (const void *)((const char *)data + at);
        REQUIRE(block->dwSize >= sizeof *block && block->dwSize % 8 == 0);
        REQUIRE((block->dwType == PERF_ERROR_RETURN) == (block->dwStatus != ERROR_SUCCESS));
        at += block->dwSize;
    }
    REQUIRE(at == size);
    free(data);
}

/* What the query lists is what was added, and deleting that list empties it. */
static void check_listing(HANDLE query, ULONG added)
{
    DWORD size;
    REQUIRE(PerfQueryCounterInfo(query, NULL, 0, &size) == ERROR_NOT_ENOUGH_MEMORY);
    void *listed = malloc(size);
    void *deleted = malloc(size);
    REQUIRE(PerfQueryCounterInfo(query, listed, size, &size) == ERROR_SUCCESS);
    memcpy(deleted, listed, size);
    REQUIRE(PerfDeleteCounters(query, deleted, size) == ERROR_SUCCESS);
    REQUIRE(count_successes(listed, deleted, size) == added);
    REQUIRE(PerfQueryCounterInfo(query, NULL, 0, &size) == ERROR_SUCCESS && size == 0);
    free(listed);
    free(deleted);
}

bool fuzz_one(const char *bytes, size_t length)
{
    HANDLE query;
    void *block = malloc(length ? length : 1);
    memcpy(block, bytes, length);
    REQUIRE(PerfOpenQueryHandle(NULL, &query) == ERROR_SUCCESS);
    ULONG code = PerfAddCounters(query, block, (DWORD)length);
    REQUIRE(!code || (code == ERROR_INVALID_PARAMETER && memcmp(block, bytes, length) == 0));
    ULONG added = code ? 0 : count_successes(bytes, block, length);
    if (added) {
        check_data(query, added);
        check_listing(query, added);
    }
    REQUIRE(PerfCloseQueryHandle(query) == ERROR_SUCCESS);
    free(block);
    return added > 0;
}
