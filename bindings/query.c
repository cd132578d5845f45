/* perf.query. */
#include "bindings/readings.h"
#include "bindings/waiting.h"
#include "sources/query_call.h"

static int push_rows(lua_State *L, pl_call *call)
{
    pl_push_readings(L, pl_query_call_result(call));
    return 1;
}

static int perf_query(lua_State *L)
{
    static const char *const options[] = {"timeout", "interval", NULL};
    const char *path = pl_check_text(L, 1);
    pl_check_options(L, 2, options);
    uint64_t interval = pl_option_seconds(L, 2, "interval", 0);
    uint64_t timeout = pl_option_seconds(L, 2, "timeout", PL_DEFAULT_TIMEOUT + interval);
    if (pl_waiting_is_faked(L, "perf.query"))
        return pl_waiting_stand_in(L, "query");
    pl_waiting *waiting = pl_waiting_push(L, "perf.query", timeout, push_rows);
    pl_error err;
    int rc = pl_query_call_start(pl_version_of(L)->host, path, interval, &waiting->call, &err);
    return pl_waiting_await(L, rc, &err);
}

void pl_perf_add_query(lua_State *L)
{
    lua_pushcfunction(L, perf_query);
    lua_setfield(L, -2, "query");
}
