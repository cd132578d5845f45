/* A native provider with one set, for the tests of <perflua/perflib.h>. */
#ifndef PL_TESTS_NATIVE_FIXTURE_H
#define PL_TESTS_NATIVE_FIXTURE_H

#include <perflua/perflib.h>

#include "wire_client.h"

static const GUID PROVIDER_GUID = {1, 2, 3, {4}};
static const GUID SET_GUID = {5, 6, 7, {8}};
static const GUID OTHER_GUID = {9, 9, 9, {9}};

/* The ids are also the columns of a whole block. */
enum {
    GAUGE,
    TOTAL,
    EVENTS,
    NARROW_REFERENCE,
    WIDE_REFERENCE,
    TEXT,
    COUNTER_COUNT,
};

typedef struct set_template {
    PERF_COUNTERSET_INFO set;
    PERF_COUNTER_INFO counters[COUNTER_COUNT];
} set_template;

static inline set_template make_template(ULONG instance_type)
{
    static const ULONG types[] = {PERF_COUNTER_RAWCOUNT,       PERF_COUNTER_BULK_COUNT,
                                  PERF_COUNTER_COUNTER,        PERF_COUNTER_RAWCOUNT,
                                  PERF_COUNTER_LARGE_RAWCOUNT, PERF_COUNTER_TEXT};
    set_template made = {.set = {SET_GUID, PROVIDER_GUID, COUNTER_COUNT, instance_type}};
    for (ULONG id = 0; id < COUNTER_COUNT; id++) {
        made.counters[id] = (PERF_COUNTER_INFO){.CounterId = id, .Type = types[id]};
        if (id >= NARROW_REFERENCE)
            made.counters[id].Attrib = PERF_ATTRIB_BY_REFERENCE;
    }
    return made;
}

static inline HANDLE start_provider(ULONG instance_type, PERFLIBREQUEST callback)
{
    HANDLE provider = NULL;
    set_template made = make_template(instance_type);
    assert_int_equal(PerfStartProvider(&PROVIDER_GUID, callback, &provider), 0);
    assert_int_equal(PerfSetCounterSetInfo(provider, &made.set, sizeof made), 0);
    return provider;
}

static inline uint64_t read_value(const char *instance, uint32_t id)
{
    client reader = client_open();
    client_ask(&reader, collect(&WHOLE_FIRST_SET));
    uint64_t value = client_row(&reader, instance).values[id];
    client_close(&reader);
    return value;
}

#endif
