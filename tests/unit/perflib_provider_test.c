#include "base/file.h"
#include "native_fixture.h"
#include "wire/schema_codec.h"

#define assert_invalid(call) assert_int_equal(call, ERROR_INVALID_PARAMETER)
#define assert_fails_with(call, code) \
    (SetLastError(0), assert_null(call), assert_int_equal(GetLastError(), code))

#define AT(type, field, offset) C_ASSERT(offsetof(type, field) == (offset))
C_ASSERT(sizeof(ULONG) == 4 && sizeof(WCHAR) == 2 && sizeof(GUID) == 16);
C_ASSERT(sizeof(SYSTEMTIME) == 16 && sizeof(WNODE_HEADER) == 48);
C_ASSERT(sizeof(PERF_PROVIDER_CONTEXT) == 8 + 4 * sizeof(void *));
C_ASSERT(sizeof(PERF_COUNTERSET_INFO) == 40 && sizeof(PERF_COUNTER_INFO) == 32);
C_ASSERT(sizeof(PERF_COUNTERSET_INSTANCE) == 32 && sizeof(PERF_COUNTER_IDENTITY) == 40);
C_ASSERT(sizeof(PERF_COUNTERSET_REG_INFO) == 32 && sizeof(PERF_COUNTER_REG_INFO) == 48);
C_ASSERT(sizeof(PERF_STRING_BUFFER_HEADER) == 8 && sizeof(PERF_STRING_COUNTER_HEADER) == 8);
C_ASSERT(sizeof(PERF_INSTANCE_HEADER) == 8 && sizeof(PERF_COUNTER_IDENTIFIER) == 40);
C_ASSERT(sizeof(PERF_DATA_HEADER) == 48 && sizeof(PERF_COUNTER_HEADER) == 16);
C_ASSERT(sizeof(PERF_MULTI_COUNTERS) == 8 && sizeof(PERF_MULTI_INSTANCES) == 8);
C_ASSERT(sizeof(PERF_COUNTER_DATA) == 8);
AT(PERF_PROVIDER_CONTEXT, ControlCallback, 8);
AT(PERF_COUNTERSET_INFO, NumCounters, 32);
AT(PERF_COUNTER_INFO, Attrib, 8);
AT(PERF_COUNTER_INFO, Scale, 24);
AT(PERF_COUNTERSET_INSTANCE, InstanceNameOffset, 24);
AT(PERF_COUNTER_IDENTITY, CounterId, 20);
AT(PERF_COUNTER_IDENTITY, NameOffset, 32);
AT(WNODE_HEADER, Guid, 24);
AT(PERF_COUNTER_REG_INFO, BaseCounterId, 24);
AT(PERF_COUNTER_REG_INFO, AggregateFunc, 40);
AT(PERF_COUNTER_IDENTIFIER, CounterId, 24);
AT(PERF_DATA_HEADER, PerfFreq, 24);
AT(PERF_DATA_HEADER, SystemTime, 32);

static void *slot(PERF_COUNTERSET_INSTANCE *instance, size_t index)
{
    return (char *)instance + 32 + 8 * index;
}

static void starting_checks_its_arguments(void **state)
{
    (void)state;
    HANDLE untouched = &untouched;
    HANDLE first = untouched;
    HANDLE second;
    assert_invalid(PerfStartProvider(NULL, NULL, &first));
    assert_invalid(PerfStartProvider(&PROVIDER_GUID, NULL, NULL));
    PERF_PROVIDER_CONTEXT context = {.ContextSize = 0};
    assert_invalid(PerfStartProviderEx(&PROVIDER_GUID, &context, &first));
    assert_ptr_equal(first, untouched);

    context.ContextSize = sizeof context + 1;
    assert_int_equal(PerfStartProviderEx(&PROVIDER_GUID, &context, &first), 0);
    assert_int_equal(PerfStartProviderEx(&PROVIDER_GUID, NULL, &second), 0);
    assert_ptr_not_equal(first, second);
    assert_int_equal(list_sockets().count, 2);
    assert_int_equal(PerfStopProvider(first), 0);
    assert_int_equal(PerfStopProvider(second), 0);
    assert_int_equal(list_sockets().count, 0);
    assert_invalid(PerfStopProvider(NULL));
}

static void bad_templates_are_refused(void **state)
{
    (void)state;
    HANDLE provider;
    assert_int_equal(PerfStartProvider(&PROVIDER_GUID, NULL, &provider), 0);
    set_template bad[5];
    for (size_t i = 0; i < PL_COUNT(bad); i++)
        bad[i] = make_template(PERF_COUNTERSET_SINGLE_INSTANCE);
    assert_invalid(PerfSetCounterSetInfo(provider, &bad[0].set, sizeof *bad - 1));
    assert_invalid(PerfSetCounterSetInfo(provider, &bad[0].set, 8));
    assert_invalid(PerfSetCounterSetInfo(provider, NULL, sizeof *bad));
    bad[0].set.NumCounters = 0;
    bad[1].set.NumCounters = UINT32_MAX;
    bad[2].set.InstanceType = 1;
    bad[3].counters[1].CounterId = 0;
    bad[4].counters[1].CounterId = PERF_WILDCARD_COUNTER;
    for (size_t i = 0; i < PL_COUNT(bad); i++)
        assert_invalid(PerfSetCounterSetInfo(provider, &bad[i].set, sizeof *bad));
    PerfStopProvider(provider);
}

static void templates_are_read_as_leniently_as_on_windows(void **state)
{
    (void)state;
    for (int round = 0; round < 2; round++) {
        HANDLE provider;
        assert_int_equal(PerfStartProvider(&PROVIDER_GUID, NULL, &provider), 0);
        set_template made = make_template(PERF_COUNTERSET_SINGLE_INSTANCE);
        made.set.ProviderGuid = OTHER_GUID;
        made.set.NumCounters = 2;
        made.counters[1] = (PERF_COUNTER_INFO){1, 0x7100, 0, 32, 7, 99, 0xDEADBEEF};
        assert_int_equal(PerfSetCounterSetInfo(provider, &made.set, sizeof made), 0);
        assert_int_equal(made.counters[1].Offset, 40);
        assert_int_equal(PerfSetCounterSetInfo(provider, &made.set, sizeof made), 183);
        client reader = client_open();
        assert_int_equal(reader.catalog.entries->description, PL_DESCRIBED_BY_TEMPLATE);
        assert_int_equal(pl_counter_type_size(reader.catalog.entries->set->counters[1].type), 8);
        client_close(&reader);
        PerfStopProvider(provider);
    }
}

static void an_instance_block_has_windows_layout(void **state)
{
    (void)state;
    HANDLE provider;
    set_template made = make_template(PERF_COUNTERSET_SINGLE_INSTANCE);
    made.set.NumCounters = 2;
    made.counters[1].CounterId = 4000000000; /* too far from the other to be in one table */
    made.counters[0].CounterId = 1;
    assert_int_equal(PerfStartProvider(&PROVIDER_GUID, NULL, &provider), 0);
    assert_int_equal(PerfSetCounterSetInfo(provider, &made.set, sizeof made), 0);
    assert_fails_with(PerfCreateInstance(provider, NULL, u"11", 1), 87);
    assert_fails_with(PerfCreateInstance(provider, &OTHER_GUID, u"11", 1), 1168);
    assert_fails_with(PerfCreateInstance(provider, &OTHER_GUID, NULL, 1), 87);

    SetLastError(0xDEAD);
    PERF_COUNTERSET_INSTANCE *instance = PerfCreateInstance(provider, &SET_GUID, L"11", 1);
    assert_int_equal(GetLastError(), 0xDEAD);
    assert_memory_equal(instance, (&(PERF_COUNTERSET_INSTANCE){SET_GUID, 56, 1, 48, 6}), 32);
    assert_memory_equal(slot(instance, 2), u"11", 6);
    assert_int_equal(PerfSetULongCounterValue(provider, instance, 1, 7), 0);
    assert_int_equal(PerfSetULongLongCounterValue(provider, instance, 4000000000, 1ULL << 39), 0);
    assert_int_equal(PerfIncrementULongLongCounterValue(provider, instance, 4000000000, 1ULL << 39),
                     0);
    assert_int_equal(*(ULONG *)slot(instance, 0), 7);
    assert_int_equal(*(ULONGLONG *)slot(instance, 1), 1ULL << 40);
    *(ULONG *)slot(instance, 0) = 8;
    assert_int_equal(read_value("", 0), 8);

    assert_fails_with(PerfCreateInstance(provider, &SET_GUID, u"11", 1), 183);
    assert_fails_with(PerfCreateInstance(provider, &SET_GUID, u"12", 2), 87);
    assert_fails_with(PerfQueryInstance(provider, &SET_GUID, u"12", 1), 1168);
    assert_ptr_equal(PerfQueryInstance(provider, &SET_GUID, u"11", 1), instance);
    PerfStopProvider(provider);
}

static void the_name_and_the_id_are_the_key(void **state)
{
    (void)state;
    HANDLE provider = start_provider(PERF_COUNTERSET_MULTI_AGGREGATE, NULL);
    wchar_t variable[] = L"é\U0001F600";
    PERF_COUNTERSET_INSTANCE *first = PerfCreateInstance(provider, &SET_GUID, variable, 0);
    assert_ptr_equal(PerfQueryInstance(provider, &SET_GUID, u"é\U0001F600", 0), first);
    assert_int_equal(read_value("é\U0001F600", GAUGE), 0);
    assert_non_null(PerfCreateInstance(provider, &SET_GUID, u"b", 0));
    assert_non_null(PerfCreateInstance(provider, &SET_GUID, u"b", 1));
    assert_non_null(PerfCreateInstance(provider, &SET_GUID, u"B", 1));
    assert_fails_with(PerfCreateInstance(provider, &SET_GUID, L"b", 1), 183);
    assert_fails_with(PerfQueryInstance(provider, &SET_GUID, L"b", 2), 1168);
    PERF_COUNTERSET_INSTANCE *highest = PerfCreateInstance(provider, &SET_GUID, u"b", 0xFFFFFFFF);
    assert_true(highest && PerfCreateInstance(provider, &SET_GUID, u"b", 3));
    assert_ptr_equal(PerfQueryInstance(provider, &SET_GUID, u"b", 0xFFFFFFFF), highest);
    assert_fails_with(PerfCreateInstance(provider, &SET_GUID, u"b", 0xFFFFFFFF), 183);
    assert_fails_with(PerfCreateInstance(provider, &SET_GUID, u"", 0), 87);
    assert_fails_with(PerfCreateInstance(provider, &SET_GUID, PERF_AGGREGATE_INSTANCE, 0), 87);

    wchar_t long_name[5001] = {0};
    for (size_t i = 0; i < 5000; i++)
        long_name[i] = L'x';
    assert_fails_with(PerfCreateInstance(provider, &SET_GUID, long_name, 0), 87);
    assert_fails_with(PerfCreateInstance(provider, &SET_GUID, long_name + 5000 - 1024, 0), 87);
    assert_non_null(PerfCreateInstance(provider, &SET_GUID, long_name + 5000 - 1023, 0));

    assert_invalid(PerfDeleteInstance(provider, NULL));
    assert_invalid(PerfDeleteInstance(NULL, first));
    assert_int_equal(PerfDeleteInstance(provider, first), 0);
    assert_fails_with(PerfQueryInstance(provider, &SET_GUID, variable, 0), 1168);
    PerfStopProvider(provider);
}

static void a_call_must_match_its_counter(void **state)
{
    (void)state;
    HANDLE provider = start_provider(PERF_COUNTERSET_MULTI_INSTANCES, NULL);
    PERF_COUNTERSET_INSTANCE *instance = PerfCreateInstance(provider, &SET_GUID, u"a", 0);
    static const struct {
        ULONG id, narrow, wide, reference;
    } rows[] = {
        {GAUGE, 0, 87, 87},
        {EVENTS, 0, 87, 87},
        {TOTAL, 87, 0, 87},
        {NARROW_REFERENCE, 87, 87, 0},
        {WIDE_REFERENCE, 87, 87, 0},
        {COUNTER_COUNT, 1168, 1168, 1168},
        {PERF_WILDCARD_COUNTER, 1168, 1168, 1168},
    };
    for (size_t i = 0; i < PL_COUNT(rows); i++) {
        ULONG id = rows[i].id;
        if (PerfSetULongCounterValue(provider, instance, id, 1) != rows[i].narrow ||
            PerfIncrementULongCounterValue(provider, instance, id, 1) != rows[i].narrow ||
            PerfDecrementULongCounterValue(provider, instance, id, 1) != rows[i].narrow ||
            PerfSetULongLongCounterValue(provider, instance, id, 1) != rows[i].wide ||
            PerfIncrementULongLongCounterValue(provider, instance, id, 1) != rows[i].wide ||
            PerfDecrementULongLongCounterValue(provider, instance, id, 1) != rows[i].wide ||
            PerfSetCounterRefValue(provider, instance, id, NULL) != rows[i].reference)
            fail_msg("counter %u", id);
    }
    assert_invalid(PerfIncrementULongLongCounterValue(provider, NULL, TOTAL, 1));
    assert_invalid(PerfSetULongCounterValue(NULL, instance, GAUGE, 1));
    PerfStopProvider(provider);
}

static void values_wrap_but_small_increments_of_totals_carry(void **state)
{
    (void)state;
    HANDLE provider = start_provider(PERF_COUNTERSET_MULTI_INSTANCES, NULL);
    PERF_COUNTERSET_INSTANCE *instance = PerfCreateInstance(provider, &SET_GUID, u"a", 0);
    static const struct {
        ULONG (*call)(HANDLE, PERF_COUNTERSET_INSTANCE *, ULONG, ULONG);
        ULONG id, argument;
        uint64_t then;
    } steps[] = {
        {PerfDecrementULongCounterValue, GAUGE, 1, 0xFFFFFFFF},
        {PerfIncrementULongCounterValue, GAUGE, 3, 2},
        {PerfDecrementULongCounterValue, EVENTS, 1, 0xFFFFFFFF},
        {PerfIncrementULongCounterValue, EVENTS, 3, 0x100000002},
        {PerfIncrementULongCounterValue, EVENTS, 0x7FFFFFFF, 0x180000001},
        {PerfIncrementULongCounterValue, EVENTS, 0x80000000, 1},
        {PerfSetULongCounterValue, EVENTS, 0xFFFFFFFF, 0xFFFFFFFF},
        {PerfIncrementULongCounterValue, EVENTS, 6, 0x100000005},
        {PerfDecrementULongCounterValue, EVENTS, 1, 4},
        {PerfDecrementULongCounterValue, EVENTS, 5, 0xFFFFFFFF},
        {PerfIncrementULongCounterValue, EVENTS, 1, 0x100000000},
        {PerfSetULongCounterValue, EVENTS, 9, 9},
    };
    for (size_t i = 0; i < PL_COUNT(steps); i++) {
        assert_int_equal(steps[i].call(provider, instance, steps[i].id, steps[i].argument), 0);
        if (read_value("a", steps[i].id) != steps[i].then)
            fail_msg("step %zu", i);
    }
    PerfDecrementULongLongCounterValue(provider, instance, TOTAL, 1);
    assert_int_equal(read_value("a", TOTAL), UINT64_MAX);
    PerfIncrementULongLongCounterValue(provider, instance, TOTAL, 2);
    assert_int_equal(read_value("a", TOTAL), 1);
    PerfStopProvider(provider);
}

static void references_are_read_at_each_collection(void **state)
{
    (void)state;
    HANDLE provider = start_provider(PERF_COUNTERSET_MULTI_INSTANCES, NULL);
    PERF_COUNTERSET_INSTANCE *instance = PerfCreateInstance(provider, &SET_GUID, u"a", 0);
    ULONG narrow[] = {1, 0xBAD};
    _Alignas(8) unsigned char packed[9] = {0, 2, 0, 0, 0, 1};
    PerfSetCounterRefValue(provider, instance, NARROW_REFERENCE, narrow);
    PerfSetCounterRefValue(provider, instance, WIDE_REFERENCE, packed + 1);
    PerfSetCounterRefValue(provider, instance, TEXT, u"très bien");
    assert_ptr_equal(*(void **)slot(instance, NARROW_REFERENCE), narrow);
    narrow[0] = 5;
    assert_int_equal(read_value("a", WIDE_REFERENCE), 0x100000002);

    PerfSetCounterRefValue(provider, instance, WIDE_REFERENCE, NULL);
    client reader = client_open();
    client_ask(&reader, collect(&WHOLE_FIRST_SET));
    pl_row row = client_row(&reader, "a");
    assert_true(row.values[NARROW_REFERENCE] == 5 && pl_row_is_known(&row, NARROW_REFERENCE));
    assert_false(pl_row_is_known(&row, WIDE_REFERENCE));
    assert_string_equal(pl_row_text(&row, TEXT), "très bien");
    client_close(&reader);
    PerfStopProvider(provider);
}

static pl_description description_after_describing(ULONG type_in_schema)
{
    HANDLE provider = start_provider(PERF_COUNTERSET_MULTI_INSTANCES, NULL);
    client reader = client_open();
    pl_counter_set *set = (pl_counter_set *)reader.catalog.entries->set;
    set->counters[GAUGE].type = pl_counter_type_by_code(type_in_schema);
    pl_buffer bytes = {0};
    pl_counter_set_encode(set, &bytes);
    assert_int_equal(PerfluaDescribeProvider(provider, bytes.data, 20), ERROR_INVALID_DATA);
    assert_int_equal(PerfluaDescribeProvider(provider, bytes.data, (ULONG)bytes.length), 0);
    assert_int_equal(PerfluaDescribeProvider(provider, bytes.data, (ULONG)bytes.length), 183);
    pl_buffer_free(&bytes);
    client_ask(&reader, watching(NULL, 0));
    pl_description description = reader.catalog.entries->description;
    client_close(&reader);
    PerfStopProvider(provider);
    return description;
}

static void a_description_is_used_only_if_it_fits_the_template(void **state)
{
    (void)state;
    assert_int_equal(description_after_describing(PERF_COUNTER_RAWCOUNT), PL_DESCRIBED_FULLY);
    assert_int_equal(description_after_describing(PERF_COUNTER_DELTA), PL_DESCRIBED_BY_TEMPLATE);
}

static void the_header_has_every_counter_type(void **state)
{
    (void)state;
    pl_buffer header = {0};
    assert_int_equal(
        pl_file_read(PERFLUA_SOURCE_DIR "/host/include/perflua/winperf.h", 65536, &header, NULL),
        0);
    for (size_t i = 0; i < pl_counter_type_count; i++) {
        char line[100];
        snprintf(line, sizeof line, "#define %s 0x%08X", pl_counter_types[i].name,
                 pl_counter_types[i].code);
        if (!strcasestr(pl_buffer_text(&header), line))
            fail_msg("winperf.h lacks '%s'", line);
    }
    pl_buffer_free(&header);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(starting_checks_its_arguments),
        RUNTIME_TEST(bad_templates_are_refused),
        RUNTIME_TEST(templates_are_read_as_leniently_as_on_windows),
        RUNTIME_TEST(an_instance_block_has_windows_layout),
        RUNTIME_TEST(the_name_and_the_id_are_the_key),
        RUNTIME_TEST(a_call_must_match_its_counter),
        RUNTIME_TEST(values_wrap_but_small_increments_of_totals_carry),
        RUNTIME_TEST(references_are_read_at_each_collection),
        RUNTIME_TEST(a_description_is_used_only_if_it_fits_the_template),
        cmocka_unit_test(the_header_has_every_counter_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
