/* Reading native providers through a query: a sample, and then a visit to every value in it. */
#include <perflua/perflib.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>
#include <wchar.h>

#include "consumer/query.h"
#include "wire/schema_codec.h"

enum {
    COUNTERS = 16,
    MANY_PROVIDERS = 500,
};

static const GUID SET = {.Data1 = 1};
static pl_buffer description;

static void require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "collect_bench: could not %s\n", what);
        exit(1);
    }
}

/* Half are gauges and half are rates. */
static ULONG type_of(ULONG id)
{
    return id % 2 ? PERF_COUNTER_BULK_COUNT : PERF_COUNTER_LARGE_RAWCOUNT;
}

static void describe_set(void)
{
    pl_schema *schema = pl_schema_new(1);
    require(schema && pl_counter_set_allocate(schema, schema->sets, COUNTERS) == 0, "allocate");
    pl_counter_set *set = schema->sets;
    schema->guid.data1 = set->guid.data1 = SET.Data1;
    set->name = pl_label_literal("Bench");
    set->instancing = PL_MULTIPLE;
    for (ULONG id = 0; id < COUNTERS; id++) {
        const char name[] = {(char)('A' + id), '\0'};
        set->counters[id].id = id;
        set->counters[id].name = pl_label_literal(pl_arena_string(&schema->arena, name));
        set->counters[id].type = pl_counter_type_by_code(type_of(id));
    }
    pl_counter_set_index(set);
    pl_schema_encode(schema, &description);
    pl_schema_free(schema);
}

static HANDLE start_provider(unsigned instances)
{
    struct {
        PERF_COUNTERSET_INFO set;
        PERF_COUNTER_INFO counters[COUNTERS];
    } shape = {.set = {SET, SET, COUNTERS, PERF_COUNTERSET_MULTI_INSTANCES}};
    for (ULONG id = 0; id < COUNTERS; id++)
        shape.counters[id] = (PERF_COUNTER_INFO){.CounterId = id, .Type = type_of(id)};
    HANDLE provider;
    require(!PerfStartProvider(&SET, NULL, &provider) &&
                !PerfluaDescribeProvider(provider, description.data, description.length) &&
                !PerfSetCounterSetInfo(provider, &shape.set, sizeof shape),
            "start a provider");
    for (unsigned i = 0; i < instances; i++) {
        wchar_t name[16];
        swprintf(name, PL_COUNT(name), L"i%07u", i);
        require(PerfCreateInstance(provider, &SET, name, i), "create an instance");
    }
    return provider;
}

static int count_reading(const pl_reading *reading, void *count)
{
    *(size_t *)count += reading->value.has_raw;
    return 0;
}

static double keep_best(double best, uint64_t started)
{
    double microseconds = (double)(pl_clock_now() - started) / 10;
    return best == 0 || microseconds < best ? microseconds : best;
}

/* The best of `samples`, in microseconds. The first one also finds and connects. */
static double time_reading(const char *path, size_t values, int samples)
{
    pl_consumer *consumer;
    pl_query *query;
    require(!pl_consumer_open(NULL, &consumer, NULL) &&
                !pl_query_open(consumer, &path, 1, &query, NULL),
            "open a query");
    double best = 0;
    for (int i = 0; i < samples; i++) {
        size_t count = 0;
        uint64_t started = pl_clock_now();
        require(!pl_query_sample(query, NULL) &&
                    !pl_query_each_reading(query, count_reading, &count) && count == values,
                "read every value");
        if (i > 0 || samples == 1) /* only later samples have rates to work out */
            best = keep_best(best, started);
    }
    pl_query_close(query);
    pl_consumer_close(consumer);
    return best;
}

/* A row on the wire: its header, its values and its padded name. */
static char copied[2][10000 * (24 + COUNTERS * 8 + 16)];

static void *send_on_request(void *socket)
{
    for (char request; read(*(int *)socket, &request, 1) == 1;)
        require(write(*(int *)socket, copied[0], sizeof copied[0]) == sizeof copied[0], "write");
    return NULL;
}

static double time_copying(int rounds)
{
    int pair[2];
    pthread_t sender;
    require(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair) &&
                !pthread_create(&sender, NULL, send_on_request, &pair[1]),
            "start the sender");
    double best = 0;
    while (rounds--) {
        uint64_t started = pl_clock_now();
        require(write(pair[0], "", 1) == 1 &&
                    recv(pair[0], copied[1], sizeof copied[1], MSG_WAITALL) == sizeof copied[1],
                "copy");
        best = keep_best(best, started);
    }
    close(pair[0]);
    pthread_join(sender, NULL);
    close(pair[1]);
    return best;
}

typedef struct timings {
    double everything, one;
} timings;

static timings time_set_of(unsigned instances, int samples)
{
    HANDLE provider = start_provider(instances);
    timings measured = {time_reading("\\Bench\\*", (size_t)instances * COUNTERS, samples),
                        time_reading("\\Bench(i0000007)\\B", 1, 3000)};
    PerfStopProvider(provider);
    return measured;
}

/* For each provider, in microseconds. */
static double time_discovery(size_t count)
{
    HANDLE providers[MANY_PROVIDERS];
    for (size_t i = 0; i < count; i++)
        providers[i] = start_provider(1);
    double best = 0;
    for (int round = 0; round < 20; round++) {
        double time = time_reading("\\Bench\\A", count, 1);
        best = round == 0 || time < best ? time : best;
    }
    for (size_t i = 0; i < count; i++)
        PerfStopProvider(providers[i]);
    return best / (double)count;
}

int main(void)
{
    char folder[] = "/tmp/perflua-bench-XXXXXX";
    require(mkdtemp(folder), "make a folder");
    setenv("PERFLUA_RUNTIME_DIR", folder, 1);
    setenv("PERFLUA_REPOSITORY", folder, 1);
    struct rlimit files; /* both ends of every connection are in this process */
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    describe_set();

    timings small = time_set_of(10, 2);
    timings medium = time_set_of(10000, 200);
    double copy = time_copying(200);
    timings large = time_set_of(1000000, 6);
    double few = time_discovery(10);
    double many = time_discovery(MANY_PROVIDERS);
    printf("Collecting 10,000 x 16 values, with rates\t%.2f ms\tcopying those bytes through a Unix "
           "socket, %.2f ms\t%.1fx\twithin 10x\n",
           medium.everything / 1000, copy / 1000, medium.everything / copy);
    printf("Reading one counter among 1,000,000 instances\t%.1f us\tthe same among 10, %.1f us\t"
           "%.2fx\twithin 2x\n",
           large.one, small.one, large.one / small.one);
    printf("Collecting 1,000,000 instances\t%.0f ns each\tcollecting 10,000, %.0f ns each\t%.2fx\t"
           "linear\n",
           large.everything / 1000, medium.everything / 10,
           large.everything / 100 / medium.everything);
    printf("Finding and reading 500 providers\t%.0f us each\tthe same for 10, %.0f us each\t%.2fx\t"
           "linear\n",
           many, few, many / few);
    pl_buffer_free(&description);
    return rmdir(folder) == 0 ? 0 : 1;
}
