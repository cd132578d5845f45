// Built and run by increment.bench.sh. Threads share one counter, which is the worst case.
#include <perflua/perflib.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <thread>
#include <vector>

#ifdef WITH_PROMETHEUS
#include <prometheus/counter.h>
#endif
#ifdef WITH_MMV
#include <pcp/pmapi.h>

#include <pcp/mmv_stats.h>
#endif

constexpr int ROUNDS = 21;
constexpr long INCREMENTS = 2000000;
constexpr ULONG COUNTERS = 16;

struct Contender {
    const char *name;
    const char *target;
    std::function<void()> increment_many;
    std::function<double()> total;
};

template <typename Increment> static std::function<void()> repeat(Increment increment)
{
    return [increment] {
        const Increment own = increment; // out of the heap, where a counter may share its line
        for (long i = 0; i < INCREMENTS; i++)
            own();
    };
}

// Nanoseconds for one increment, as each thread sees it.
static double time_round(const Contender &contender, int thread_count)
{
    std::atomic<int> absent{thread_count};
    std::vector<std::thread> threads(thread_count);
    auto start = std::chrono::steady_clock::now();
    for (auto &thread : threads) {
        thread = std::thread([&] {
            for (absent--; absent;)
                std::this_thread::yield();
            contender.increment_many();
        });
    }
    for (auto &thread : threads)
        thread.join();
    std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - start;
    return took.count() / INCREMENTS;
}

// Alone, the best round is the least disturbed. Together, it is the one in which the threads
// happened not to meet, so the median is taken.
static double typical(std::vector<double> times, int thread_count)
{
    std::sort(times.begin(), times.end());
    return times[thread_count == 1 ? 0 : times.size() / 2];
}

static void compare(const std::vector<Contender> &all, int thread_count)
{
    std::vector<std::vector<double>> times(all.size());
    std::vector<double> lost(all.size());
    const double made = double(ROUNDS) * INCREMENTS * thread_count;
    for (size_t i = 0; i < all.size(); i++)
        lost[i] = all[i].total() + made;
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < all.size(); i++)
            times[i].push_back(time_round(all[i], thread_count));
    }
    for (size_t i = 0; i < all.size(); i++)
        lost[i] -= all[i].total();
    if (lost[0] != 0) {
        std::fprintf(stderr, "perflua lost %.0f increments\n", lost[0]);
        std::exit(1);
    }
    double ours = typical(times[0], thread_count);
    for (size_t i = 1; i < all.size(); i++) {
        double theirs = typical(times[i], thread_count);
        std::printf("Native increment, %d thread%s\t%.1f ns\t%s, %.1f ns", thread_count,
                    thread_count == 1 ? "" : "s", ours, all[i].name, theirs);
        if (lost[i] != 0)
            std::printf(", losing %.0f%% of the updates", 100 * lost[i] / made);
        std::printf("\t%.2fx\t%s\n", ours / theirs, all[i].target);
    }
}

static Contender perflua()
{
    static const GUID guid = {1, 2, 3, {4}};
    struct {
        PERF_COUNTERSET_INFO set;
        PERF_COUNTER_INFO counters[COUNTERS];
    } info = {{guid, guid, COUNTERS, PERF_COUNTERSET_MULTI_INSTANCES}, {}};
    for (ULONG i = 0; i < COUNTERS; i++)
        info.counters[i] = {i + 1, PERF_COUNTER_BULK_COUNT, 0, 8, PERF_DETAIL_NOVICE, 0, 0};
    HANDLE provider;
    if (PerfStartProvider(&guid, nullptr, &provider) ||
        PerfSetCounterSetInfo(provider, &info.set, sizeof info))
        std::abort();
    PERF_COUNTERSET_INSTANCE *instance = PerfCreateInstance(provider, &guid, u"one", 0);
    return {"perflua", "",
            repeat([=] { PerfIncrementULongLongCounterValue(provider, instance, 1, 1); }),
            [=] { return double(*reinterpret_cast<ULONGLONG *>(instance + 1)); }};
}

__attribute__((noipa)) static void add_atomically(uint64_t *value, uint64_t amount)
{
    __atomic_fetch_add(value, amount, __ATOMIC_RELAXED);
}

static Contender bare_add()
{
    alignas(128) static uint64_t line[16];
    return {"a call that does one atomic add", "at most 1.3x",
            repeat([] { add_atomically(line, 1); }), [] { return double(*line); }};
}

#ifdef WITH_PROMETHEUS
static Contender prometheus_cpp()
{
    alignas(128) static prometheus::Counter counter;
    return {"prometheus-cpp", "below 1x", repeat([] { counter.Increment(); }),
            [] { return counter.Value(); }};
}
#endif

#ifdef WITH_MMV
static Contender mmv()
{
    mmv_registry_t *registry = mmv_stats_registry("bench", 1, MMV_FLAG_PROCESS);
    mmv_stats_add_metric(registry, "count", 1, MMV_TYPE_U64, MMV_SEM_COUNTER, pmUnits{}, 0, "", "");
    void *map = mmv_stats_start(registry);
    pmAtomValue *value = map ? mmv_lookup_value_desc(map, "count", nullptr) : nullptr;
    if (!value)
        std::abort();
    return {"PCP's mmv_inc (not atomic)", "none", repeat([=] { mmv_inc(map, value); }),
            [=] { return double(value->ull); }};
}
#endif

int main()
{
    std::vector<Contender> all = {perflua(), bare_add()};
#ifdef WITH_PROMETHEUS
    all.push_back(prometheus_cpp());
#endif
#ifdef WITH_MMV
    all.push_back(mmv());
#endif
    compare(all, 1);
    compare(all, 2);
}
