#include "runtime/ticker.h"

#include <lauxlib.h>
#include <stdlib.h>

#include "runtime/task.h"
#include "runtime/trouble.h"

struct pl_ticker {
    pl_list link;
    pl_version *version;
    pl_handler handler;
    int reference;
    pl_timer timer;
    uint64_t interval;
    size_t position; /* among the timers of the top level, from 1; 0 for a handler's */
    bool repeats;
    bool ticking; /* its handler is running or waiting */
};

/* A timer of the previous version, listed under its interval and also under its position. They are
 * sorted by kind, and then by age. */
typedef struct rhythm {
    uint64_t kind, due, interval;
    size_t order;
    size_t taken; /* in the first of a kind: how many of that kind are used up */
} rhythm;

static uint64_t kind_by_interval(const pl_ticker *ticker)
{
    return ticker->interval * 4 + ticker->repeats;
}

static uint64_t kind_by_position(const pl_ticker *ticker)
{
    return (uint64_t)ticker->position * 4 + 2 + ticker->repeats;
}

static void release_if_over(lua_State *L, pl_ticker *ticker)
{
    if (ticker->ticking || pl_timer_is_running(&ticker->timer) || pl_list_empty(&ticker->link))
        return;
    pl_list_remove(&ticker->link);
    pl_handler_release(L, &ticker->handler);
    luaL_unref(L, LUA_REGISTRYINDEX, ticker->reference);
}

static int push_handler(lua_State *L, void *context)
{
    pl_handler_push(L, &((pl_ticker *)context)->handler);
    return 0;
}

/* The next whole interval after now: ticks that were missed are not made up. */
static void schedule_next(pl_ticker *ticker)
{
    pl_timers *timers = &ticker->version->host->timers;
    uint64_t now = pl_timers_now(timers);
    uint64_t due = ticker->timer.due;
    if (due <= now)
        due += ((now - due) / ticker->interval + 1) * ticker->interval;
    pl_timer_start(timers, &ticker->timer, due);
}

static void tick_done(void *context, pl_task_end end, const char *message)
{
    (void)end;
    (void)message;
    pl_ticker *ticker = context;
    ticker->ticking = false;
    release_if_over(ticker->version->L, ticker);
}

static void tick(pl_timer *timer)
{
    pl_ticker *ticker = PL_CONTAINER(timer, pl_ticker, timer);
    uint64_t resting_until = pl_trouble_resting_until(ticker->version, ticker->handler.place.text);
    if (resting_until) {
        pl_timer_start(&ticker->version->host->timers, timer, resting_until);
        return;
    }
    if (ticker->repeats)
        schedule_next(ticker);
    if (ticker->ticking)
        return;
    ticker->ticking = true;
    pl_task_run(ticker->version, &(pl_task_plan){.place = ticker->handler.place.text,
                                                 .is_handler = true,
                                                 .push = push_handler,
                                                 .done = tick_done,
                                                 .context = ticker});
}

/* The oldest rhythm of this kind that is left, or NULL. */
static const rhythm *take_rhythm(pl_buffer *inherited, uint64_t kind)
{
    rhythm *all = (rhythm *)(void *)inherited->data;
    size_t count = inherited->length / sizeof *all;
    size_t first = 0;
    for (size_t end = count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (all[middle].kind < kind)
            first = middle + 1;
        else
            end = middle;
    }
    size_t next = first < count ? first + all[first].taken : count;
    if (next == count || all[first].kind != kind || all[next].kind != kind)
        return NULL;
    all[first].taken++;
    return &all[next];
}

/* An interval with jitter in it differs in each version, so the timer is known by its position. */
static uint64_t due_by_position(const pl_ticker *ticker, uint64_t now)
{
    const rhythm *old = take_rhythm(&ticker->version->inherited_ticks, kind_by_position(ticker));
    bool alike =
        old && old->interval < 2 * ticker->interval && ticker->interval < 2 * old->interval;
    uint64_t began = alike && old->due - old->interval < now ? old->due - old->interval : now;
    return began + ticker->interval;
}

/* A one-off timer is known to stand for an old one only when the top level starts it. */
static uint64_t first_due(const pl_ticker *ticker)
{
    pl_version *version = ticker->version;
    uint64_t now = pl_timers_now(&version->host->timers);
    uint64_t interval = ticker->interval;
    bool loading = version->phase == PL_PHASE_LOADING;
    if (!loading && !ticker->repeats)
        return now + interval;
    for (const rhythm *old;
         (old = take_rhythm(&version->inherited_ticks, kind_by_interval(ticker)));) {
        if (old->due <= now + interval && (loading || old->due + interval >= now))
            return old->due;
    }
    return loading ? due_by_position(ticker, now) : now + interval;
}

static size_t next_position(const pl_version *version)
{
    if (version->phase != PL_PHASE_LOADING)
        return 0;
    if (pl_list_empty(&version->tickers))
        return 1;
    return PL_CONTAINER(version->tickers.previous, pl_ticker, link)->position + 1;
}

pl_ticker *pl_ticker_push(lua_State *L, int index, uint64_t interval, bool repeats)
{
    pl_version *version = pl_version_check_open(L);
    pl_ticker *ticker = lua_newuserdatauv(L, sizeof *ticker, 0);
    *ticker = (pl_ticker){.version = version,
                          .timer.fire = tick,
                          .interval = interval,
                          .position = next_position(version),
                          .repeats = repeats};
    pl_handler_init(L, index, &ticker->handler);
    lua_pushvalue(L, -1);
    ticker->reference = luaL_ref(L, LUA_REGISTRYINDEX);
    pl_list_append(&version->tickers, &ticker->link);
    pl_timer_start(&version->host->timers, &ticker->timer, first_due(ticker));
    return ticker;
}

void pl_ticker_cancel(lua_State *L, pl_ticker *ticker)
{
    pl_timer_stop(&ticker->version->host->timers, &ticker->timer);
    release_if_over(L, ticker);
}

static int compare_rhythms(const void *left, const void *right)
{
    const rhythm *a = left;
    const rhythm *b = right;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

void pl_tickers_inherit(pl_version *version, const pl_version *previous)
{
    pl_buffer *inherited = &version->inherited_ticks;
    pl_list_each (node, &previous->tickers) {
        const pl_ticker *old = PL_CONTAINER(node, pl_ticker, link);
        if (!old->interval || !pl_timer_is_running(&old->timer))
            continue;
        rhythm kept = {kind_by_interval(old), old->timer.due, old->interval, inherited->length, 0};
        pl_buffer_append(inherited, &kept, sizeof kept);
        kept.kind = kind_by_position(old);
        if (old->position)
            pl_buffer_append(inherited, &kept, sizeof kept);
    }
    if (inherited->length)
        qsort(inherited->data, inherited->length / sizeof(rhythm), sizeof(rhythm), compare_rhythms);
}

void pl_tickers_stop(pl_version *version)
{
    for (pl_list *node; (node = pl_list_pop(&version->tickers));)
        pl_timer_stop(&version->host->timers, &PL_CONTAINER(node, pl_ticker, link)->timer);
}
