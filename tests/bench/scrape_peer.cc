// Prints the best time, in milliseconds, that prometheus-cpp takes to collect and serialize
// INSTANCES x COUNTERS series like those of scrape.bench.mjs.
#include <prometheus/gauge.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <string>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const long instances = std::stol(argv[1]);
    const long counters = std::stol(argv[2]);
    prometheus::Registry registry;
    for (long c = 1; c <= counters; c++) {
        auto &family = prometheus::BuildGauge()
                           .Name("site_value_" + std::to_string(c))
                           .Help("A value.")
                           .Register(registry);
        for (long i = 1; i <= instances; i++)
            family.Add({{"name", "site-" + std::to_string(i)}, {"source", "bench"}})
                .Set(static_cast<double>(i * c));
    }
    double best = 1e9;
    for (int round = 0; round < 5; round++) {
        auto start = std::chrono::steady_clock::now();
        std::string text = prometheus::TextSerializer().Serialize(registry.Collect());
        std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
        if (std::count(text.begin(), text.end(), '\n') < instances * counters)
            return 1;
        best = std::min(best, took.count());
    }
    std::cout << best << '\n';
}
