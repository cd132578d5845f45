/* What profilers cost a script. The contenders take turns in one process, and each figure is the
 * best of many rounds that are long enough to hold several samples. */
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "bindings/perf.h"
#include "profiler/session.h"
#include "runtime/subscription.h"

enum {
    ROUNDS = 60,
    SHORT_HANDLERS = 20000,
};

static const char WORK[] =
    "local function field(line, n) return #line + n end\n"
    "local function parse(line) return field(line, 1) + tonumber(line:match ' (%d+)$') end\n"
    "local function descend(depth)\n"
    "  if depth > 0 then return 1 + descend(depth - 1) end\n"
    "  local sum = 0\n"
    "  for _ = 1, 40000 do sum = sum + parse 'GET /index.html 200' end\n"
    "  return sum\n"
    "end\n"
    "function long() descend(10) end\n"
    "if not package.loaded.perf then return end\n"
    "require 'perf'.subscribe('long', long)\n"
    "require 'perf'.subscribe('short', parse)\n";

static char folder[] = "/tmp/perflua-bench-XXXXXX";
static char script[sizeof folder + 16];

static void check(int rc, const pl_error *err)
{
    if (rc < 0) {
        fprintf(stderr, "%s\n", err->message);
        exit(1);
    }
}

static void keep_best(double *best, uint64_t began)
{
    double milliseconds = (double)(pl_clock_now() - began) / (double)PL_TICKS_PER_MILLISECOND;
    if (*best == 0 || milliseconds < *best)
        *best = milliseconds;
}

static void time_handlers(pl_host *host, const char *event, int count, double *best)
{
    static const char line[] = "GET /index.html 200";
    uint64_t began = pl_clock_now();
    for (int i = 0; i < count; i++)
        pl_subscriptions_deliver(
            host, &(pl_delivery){.name = event, .data = line, .size = sizeof line - 1});
    keep_best(best, began);
}

typedef struct times {
    double long_handler, short_handlers;
} times;

static void time_under(pl_host *host, const PERFLUA_PROFILER *class, times *best)
{
    pl_error err;
    if (class)
        check(pl_profiling_start(host, &(pl_profiler){.class = class}, &err), &err);
    time_handlers(host, "long", 1, &best->long_handler);
    time_handlers(host, "short", SHORT_HANDLERS, &best->short_handlers);
    if (class)
        pl_profiling_stop();
}

static void time_bare(lua_State *L, double *best)
{
    uint64_t began = pl_clock_now();
    lua_getglobal(L, "long");
    lua_call(L, 0, 0);
    keep_best(best, began);
}

static void report(const char *work, double own, const char *floor, double other,
                   const char *target)
{
    printf("%s\t%.2f ms\t%s, %.2f ms\t%.3f\t%s\n", work, own, floor, other, own / other, target);
}

static void compare(pl_host *host, lua_State *bare_state)
{
    char output[sizeof folder + 32];
    snprintf(output, sizeof output, "%s/perflua-%d.folded", folder, (int)getpid());
    double bare = 0;
    times none = {0};
    times sampler = {0};
    times calls = {0};
    for (int round = 0; round < ROUNDS; round++) {
        time_bare(bare_state, &bare);
        time_under(host, NULL, &none);
        time_under(host, &pl_sampler_class, &sampler);
        unlink(output);
        if (round % 10 == 0)
            time_under(host, &pl_calls_class, &calls);
    }
    report("A long handler, no profiler", none.long_handler, "a bare Lua state", bare, "about 1");
    report("A long handler, Perflua.Sampler", sampler.long_handler, "no profiler",
           none.long_handler, "at most 1.03");
    report("20,000 short handlers, Perflua.Sampler", sampler.short_handlers, "no profiler",
           none.short_handlers, "at most 1.03");
    report("A long handler, Perflua.Calls", calls.long_handler, "no profiler", none.long_handler,
           "none");
}

int main(void)
{
    if (!mkdtemp(folder))
        return 1;
    snprintf(script, sizeof script, "%s/work.lua", folder);
    FILE *file = fopen(script, "w");
    if (!file || fputs(WORK, file) < 0 || fclose(file) != 0)
        return 1;
    setenv("PERFLUA_RUNTIME_DIR", folder, 1);
    setenv("PERFLUA_PROFILER_OUTPUT", folder, 1);
    pl_log_set_level(PL_LOG_WARN);

    pl_host_options options = {.paths = (const char *[]){script},
                               .path_count = 1,
                               .time_limit = PL_DEFAULT_TIME_LIMIT,
                               .memory_limit = PL_DEFAULT_MEMORY_LIMIT,
                               .open_perf = pl_open_perf};
    pl_host *host;
    pl_error err = {"the script does not load"};
    pl_diagnostics diagnostics = {0};
    check(pl_host_open(&options, &host, &err), &err);
    check(pl_host_load(host, &diagnostics), &err);
    lua_State *bare_state = luaL_newstate();
    luaL_openlibs(bare_state);
    check(-luaL_dostring(bare_state, WORK), &err);

    compare(host, bare_state);

    lua_close(bare_state);
    pl_host_close(host);
    unlink(script);
    return rmdir(folder) != 0;
}
