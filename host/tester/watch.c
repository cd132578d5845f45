/* A test as a consumer. The consumer blocks, so each of its rounds runs on a thread of its own,
 * while this one serves the host. */
#include "base/thread.h"
#include "bindings/module.h"
#include "bindings/readings.h"
#include "runtime/jobs.h"
#include "tester/session.h"

typedef struct round_trip {
    pl_session *session;
    pl_query *query; /* NULL: only bring the adds up to date */
    int rc;
    pl_error *err;
    atomic_bool done;
} round_trip;

static void *ask(void *context)
{
    round_trip *trip = context;
    const pl_snapshot *snapshot = NULL;
    trip->rc = trip->query ? pl_query_sample(trip->query, trip->err)
                           : pl_consumer_ask(trip->session->consumer, PL_VERB_WATCH, NULL,
                                             &snapshot, trip->err);
    pl_snapshot_free(snapshot);
    trip->done = true;
    uv_async_send(&trip->session->host->wake);
    return NULL;
}

/* The fake clock moves only while a request is waiting for hooks. */
static void serve(pl_host *host)
{
    pl_jobs_serve(host);
    pl_timers_advance(&host->timers, 0);
    while (!pl_list_empty(&host->inquiries) && pl_timers_advance_to_next(&host->timers))
        continue;
}

static int run_round(pl_session *session, pl_query *query, pl_error *err)
{
    round_trip trip = {.session = session, .query = query, .err = err};
    pthread_t thread;
    int rc = pl_thread_start(&thread, "perflua-reader", ask, &trip);
    if (rc < 0)
        return pl_fail_system(err, rc, "cannot start a consumer");
    for (serve(session->host); !trip.done; serve(session->host))
        uv_run(&session->host->loop, UV_RUN_ONCE);
    pthread_join(thread, NULL);
    serve(session->host);
    return trip.rc;
}

static int connect_consumer(pl_session *session, pl_error *err)
{
    pl_host *host = session->host;
    int rc = host->server ? 0 : pl_jobs_publish(host, host->current, err);
    if (rc < 0 || session->consumer)
        return rc;
    pl_consumer_options options = {.only_incarnation = pl_host_incarnation(host)};
    return pl_consumer_open(&options, &session->consumer, err);
}

static pl_query **queries_of(const pl_session *session, size_t *count)
{
    *count = session->queries.length / sizeof(pl_query *);
    return (pl_query **)(void *)session->queries.data;
}

static pl_query **check_watch(lua_State *L)
{
    size_t count;
    pl_query **queries = queries_of(luaL_checkudata(L, 1, PL_SESSION_TYPE), &count);
    size_t index = (size_t)luaL_checkinteger(L, 2);
    if (index >= count || !queries[index])
        luaL_error(L, "the watch has been closed");
    return &queries[index];
}

int pl_session_watch(lua_State *L)
{
    const char *path = pl_check_text(L, 2);
    pl_session *session = pl_session_enter(L);
    pl_query *query = NULL;
    pl_error err = {"out of memory"};
    bool opened = pl_buffer_reserve(&session->queries, sizeof(pl_query *)) &&
                  connect_consumer(session, &err) == 0 &&
                  pl_query_open(session->consumer, &path, 1, &query, &err) == 0;
    pl_session_leave(session);
    if (!opened)
        return pl_raise(L, &err);
    lua_pushinteger(L, (lua_Integer)(session->queries.length / sizeof(pl_query *)));
    pl_buffer_append(&session->queries, &query, sizeof(pl_query *));
    return 1;
}

int pl_session_sample(lua_State *L)
{
    pl_query *query = *check_watch(L);
    pl_session *session = pl_session_enter(L);
    pl_error err;
    int rc = run_round(session, query, &err);
    pl_session_leave(session);
    if (rc < 0 || pl_query_check(query, 0, &err) < 0)
        return pl_raise(L, &err);
    pl_push_readings(L, query);
    return 1;
}

int pl_session_unwatch(lua_State *L)
{
    pl_query **query = check_watch(L);
    pl_session *session = pl_session_enter(L);
    pl_query_close(*query);
    *query = NULL;
    pl_error err;
    int rc = run_round(session, NULL, &err);
    pl_session_leave(session);
    return rc < 0 ? pl_raise(L, &err) : 0;
}

void pl_session_close_watches(pl_session *session)
{
    size_t count;
    pl_query **queries = queries_of(session, &count);
    for (size_t i = 0; i < count; i++)
        pl_query_close(queries[i]);
    pl_buffer_free(&session->queries);
    pl_consumer_close(session->consumer);
    session->consumer = NULL;
}
