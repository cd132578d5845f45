/* labels: threads */
#include <pthread.h>
#include <stdatomic.h>

#include "base/utf.h"
#include "native_fixture.h"

/* What the callback saw, and how it behaves. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pl_buffer calls;
static atomic_uint refused_code, blocked_code;
static HANDLE provider;

static void append_string(const void *string)
{
    const WCHAR *units = string;
    size_t count = 0;
    while (units[count])
        count++;
    pl_utf8_append_utf16(&calls, units, count);
}

static bool is_this_machine(const void *string)
{
    char name[HOST_NAME_MAX + 1];
    pl_buffer units = {0};
    gethostname(name, sizeof name);
    pl_utf16_append_utf8(&units, name, strlen(name) + 1);
    bool same = memcmp(units.data, string, units.length) == 0;
    pl_buffer_free(&units);
    return same;
}

static ULONG record_call(ULONG code, PVOID buffer, ULONG size)
{
    const WNODE_HEADER *header = buffer;
    const char *payload = (const char *)(header + 1);
    bool sound = header->BufferSize == size;
    pthread_mutex_lock(&lock);
    pl_buffer_printf(&calls, "%u", code);
    if (code == PERF_ADD_COUNTER || code == PERF_REMOVE_COUNTER) {
        const PERF_COUNTER_IDENTITY *identity = (const void *)payload;
        sound &= identity->BufferSize == size - sizeof *header &&
                 memcmp(&identity->CounterSetGuid, &SET_GUID, sizeof(GUID)) == 0;
        pl_buffer_printf(&calls, "(%x,%x,", identity->CounterId, identity->InstanceId);
        if (identity->NameOffset)
            append_string(payload + identity->NameOffset);
        pl_buffer_append_char(&calls, ')');
        payload += identity->MachineOffset;
    }
    pl_buffer_append_text(&calls, sound && is_this_machine(payload) ? " " : " unsound ");
    pthread_mutex_unlock(&lock);
    while (blocked_code == code)
        usleep(1000);
    return refused_code == code ? 1000 + code : 0;
}

static size_t recorded_length(void)
{
    pthread_mutex_lock(&lock);
    size_t length = calls.length;
    pthread_mutex_unlock(&lock);
    return length;
}

static void expect_calls(const char *expected)
{
    WAIT_UNTIL(recorded_length() >= strlen(expected));
    pthread_mutex_lock(&lock);
    pl_buffer seen = calls;
    calls = (pl_buffer){0};
    pthread_mutex_unlock(&lock);
    assert_string_equal(pl_buffer_text(&seen), expected);
    pl_buffer_free(&seen);
}

static void without_a_consumer_the_callback_is_never_called(void **state)
{
    (void)state;
    provider = start_provider(PERF_COUNTERSET_MULTI_INSTANCES, record_call);
    PerfDeleteInstance(provider, PerfCreateInstance(provider, &SET_GUID, u"a", 0));
    PerfStopProvider(provider);
    expect_calls("");
}

static void the_callback_gets_each_request_with_its_payload(void **state)
{
    (void)state;
    provider = start_provider(PERF_COUNTERSET_MULTI_INSTANCES, record_call);
    PerfCreateInstance(provider, &SET_GUID, u"a", 0);
    client reader = client_open();
    const pl_watch watches[] = {{1, TOTAL, 7, "é*"}, {1, PL_NO_ID, PL_NO_ID, NULL}};
    client_ask(&reader, (pl_request){PL_VERB_COLLECT, false, watches, 2, &WHOLE_FIRST_SET, 1, ""});
    expect_calls("1(1,7,é*) 1(ffffffff,ffffffff,*) 5 6 ");
    client_ask(&reader, (pl_request){PL_VERB_ENUMERATE, false, NULL, 0, &WHOLE_FIRST_SET, 1, ""});
    assert_true(reader.blocks[0].row_count == 1 && reader.blocks[0].column_count == 0);
    expect_calls("3 ");
    client_ask(&reader, (pl_request){.verb = PL_VERB_RELOAD});
    assert_int_equal(reader.done.outcome, PL_OUTCOME_FAILED);
    client_close(&reader);
    expect_calls("2(1,7,é*) 2(ffffffff,ffffffff,*) ");
    PerfStopProvider(provider);
}

static void a_refusal_reaches_the_consumer(void **state)
{
    (void)state;
    provider = start_provider(PERF_COUNTERSET_SINGLE_INSTANCE, record_call);
    client reader = client_open();
    refused_code = PERF_ADD_COUNTER;
    client_ask(&reader, watching(&(pl_watch){1, GAUGE, 0, NULL}, 1));
    assert_int_equal(reader.done.watches[0].code, 1001);
    refused_code = PERF_COLLECT_START;
    client_ask(&reader, collect(&WHOLE_FIRST_SET));
    assert_true(reader.done.filters[0].code == 1005 && reader.block_count == 0);
    refused_code = PERF_ENUM_INSTANCES;
    client_ask(&reader, (pl_request){PL_VERB_ENUMERATE, false, NULL, 0, &WHOLE_FIRST_SET, 1, ""});
    assert_int_equal(reader.done.filters[0].code, 1003);
    refused_code = PERF_COLLECT_END;
    client_ask(&reader, collect(&WHOLE_FIRST_SET));
    assert_int_equal(reader.done.filters[0].outcome, PL_OUTCOME_OK);
    refused_code = 0;
    expect_calls("1(0,0,) 5 3 5 6 ");
    client_close(&reader);
    PerfStopProvider(provider);
}

static void a_late_callback_is_left_running(void **state)
{
    (void)state;
    provider = start_provider(PERF_COUNTERSET_MULTI_INSTANCES, record_call);
    PerfSetULongCounterValue(provider, PerfCreateInstance(provider, &SET_GUID, u"a", 0), GAUGE, 7);
    client reader = client_open();
    blocked_code = PERF_COLLECT_START;
    uint64_t asked = pl_clock_now();
    client_ask(&reader, collect(&WHOLE_FIRST_SET));
    assert_int_equal(reader.done.filters[0].outcome, PL_OUTCOME_STALE);
    assert_true(reader.blocks[0].time >= asked + PL_CALLBACK_LIMIT);
    assert_int_equal(client_row(&reader, "a").values[GAUGE], 7);
    expect_calls("5 ");
    blocked_code = 0;
    expect_calls("6 ");
    client_ask(&reader, collect(&WHOLE_FIRST_SET));
    assert_int_equal(reader.done.filters[0].outcome, PL_OUTCOME_OK);
    expect_calls("5 6 ");
    client_close(&reader);
    PerfStopProvider(provider);
}

static ULONG use_the_api(ULONG code, PVOID buffer, ULONG size)
{
    (void)buffer, (void)size;
    if (code == PERF_COLLECT_START)
        PerfSetULongCounterValue(provider, PerfCreateInstance(provider, &SET_GUID, u"new", 0),
                                 GAUGE, PerfStopProvider(provider));
    return 0;
}

static void a_callback_may_call_anything_but_stop(void **state)
{
    (void)state;
    provider = start_provider(PERF_COUNTERSET_MULTI_INSTANCES, use_the_api);
    assert_int_equal(read_value("new", GAUGE), ERROR_POSSIBLE_DEADLOCK);
    PerfStopProvider(provider);
}

enum {
    THREADS = 4,
    COLLECTIONS = 200,
};

static atomic_bool collecting;
static atomic_uint rounds, failures, last_thread;

static void *churn(void *shared)
{
    ULONG id = ++last_thread;
    do {
        PERF_COUNTERSET_INSTANCE *own = PerfCreateInstance(provider, &SET_GUID, u"own", id);
        failures += PerfQueryInstance(provider, &SET_GUID, u"own", id) != own;
        failures += PerfIncrementULongCounterValue(provider, own, EVENTS, 1);
        failures += PerfSetCounterRefValue(provider, own, NARROW_REFERENCE, &id);
        failures += PerfIncrementULongLongCounterValue(provider, shared, TOTAL, 3);
        failures += PerfIncrementULongCounterValue(provider, shared, EVENTS, 0x7FFFFFFF);
        failures += PerfDecrementULongCounterValue(provider, shared, GAUGE, 1);
        failures += PerfDeleteInstance(provider, own);
        rounds++;
    } while (collecting);
    return NULL;
}

static void threads_under_collection_lose_nothing(void **state)
{
    (void)state;
    provider = start_provider(PERF_COUNTERSET_MULTI_INSTANCES, NULL);
    PERF_COUNTERSET_INSTANCE *shared = PerfCreateInstance(provider, &SET_GUID, u"shared", 0);
    pthread_t threads[THREADS];
    collecting = true;
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, churn, shared), 0);
    client reader = client_open();
    uint64_t seen = 0;
    for (int i = 0; i < COLLECTIONS || rounds < 1000; i++) {
        client_ask(&reader, collect(&WHOLE_FIRST_SET));
        uint64_t total = client_row(&reader, "shared").values[TOTAL];
        failures += total < seen || total % 3;
        seen = total;
    }
    collecting = false;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    client_ask(&reader, collect(&WHOLE_FIRST_SET));
    const uint64_t *values = client_row(&reader, "shared").values;
    assert_true(failures == 0 && reader.blocks[0].row_count == 1);
    assert_int_equal(values[TOTAL], 3 * (uint64_t)rounds);
    assert_int_equal(values[EVENTS], 0x7FFFFFFF * (uint64_t)rounds);
    assert_int_equal(values[GAUGE], (uint32_t)-rounds);
    client_close(&reader);
    PerfStopProvider(provider);
}

static void *fail_elsewhere(void *argument)
{
    return PerfCreateInstance(argument, NULL, NULL, 0);
}

static void each_thread_has_its_own_last_error(void **state)
{
    (void)state;
    SetLastError(1);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, fail_elsewhere, NULL), 0);
    pthread_join(thread, NULL);
    assert_int_equal(GetLastError(), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(without_a_consumer_the_callback_is_never_called),
        RUNTIME_TEST(the_callback_gets_each_request_with_its_payload),
        RUNTIME_TEST(a_refusal_reaches_the_consumer),
        RUNTIME_TEST(a_late_callback_is_left_running),
        RUNTIME_TEST(a_callback_may_call_anything_but_stop),
        RUNTIME_TEST(threads_under_collection_lose_nothing),
        cmocka_unit_test(each_thread_has_its_own_last_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
