#include "runtime/watcher.h"

#include <errno.h>
#include <stdlib.h>

#include "runtime/file_events.h"
#include "runtime/generation.h"

#define MILLISECONDS(count) ((count)*PL_TICKS_PER_MILLISECOND)
#define SETTLE_TIME MILLISECONDS(100)       /* contents must hold still for this long */
#define UNFINISHED_GRACE MILLISECONDS(2000) /* for a file that is gone, blank or still open */
#define SLOW_POLL MILLISECONDS(3000)        /* in case an event never comes */
#define QUICK_POLL MILLISECONDS(400)        /* where events are known not to come */

struct pl_watcher {
    pl_host *host;
    pl_file_events *events; /* NULL if the system has none to spare */
    pl_timer look;
    uint64_t found;       /* the hash of the changed files */
    uint64_t found_since; /* 0 while they are unchanged */
};

/* After a failed reload, it is a change from that attempt that is worth another. */
static const pl_inputs *last_attempt(const pl_host *host)
{
    return host->failed_inputs.first ? &host->failed_inputs : &host->current->inputs;
}

static void look_within(pl_watcher *watcher, uint64_t delay)
{
    uint64_t due = pl_clock_now() + delay;
    if (!pl_timer_is_running(&watcher->look) || due < watcher->look.due)
        pl_timer_start(&watcher->host->timers, &watcher->look, due);
}

static void on_event(void *context)
{
    look_within(context, SETTLE_TIME / 4);
}

static bool has_settled(pl_watcher *watcher, pl_survey survey)
{
    uint64_t now = pl_clock_now();
    if (!watcher->found_since || survey.hash != watcher->found) {
        watcher->found = survey.hash;
        watcher->found_since = now;
    }
    bool unfinished = survey.unfinished || pl_file_events_writer_is_active(watcher->events);
    return now - watcher->found_since >= (unfinished ? UNFINISHED_GRACE : SETTLE_TIME);
}

static void look(pl_timer *timer)
{
    pl_watcher *watcher = PL_CONTAINER(timer, pl_watcher, look);
    pl_host *host = watcher->host;
    if (host->server)
        pl_server_keep_house(host->server);
    /* Watches first, so that no change can fall between the survey and them. */
    bool reliable = pl_file_events_watch(watcher->events, last_attempt(host));
    pl_survey survey = pl_inputs_survey(last_attempt(host));
    if (!survey.changed) {
        watcher->found_since = 0;
        look_within(watcher, reliable ? SLOW_POLL : QUICK_POLL);
    } else if (has_settled(watcher, survey)) {
        pl_host_reload(host, NULL);
    } else {
        look_within(watcher, SETTLE_TIME);
    }
}

int pl_watcher_start(pl_host *host, pl_error *err)
{
    pl_watcher *watcher = calloc(1, sizeof *watcher);
    if (!watcher)
        return pl_fail(err, -ENOMEM, "out of memory");
    watcher->host = host;
    watcher->look.fire = look;
    watcher->events = pl_file_events_open(&host->loop, on_event, watcher);
    host->watcher = watcher;
    look_within(watcher, 0);
    return 0;
}

void pl_watcher_refresh(pl_watcher *watcher)
{
    if (!watcher)
        return;
    watcher->found_since = 0;
    look_within(watcher, 0);
}

void pl_watcher_stop(pl_watcher *watcher)
{
    if (!watcher)
        return;
    pl_timer_stop(&watcher->host->timers, &watcher->look);
    pl_file_events_close(watcher->events);
    watcher->host->watcher = NULL;
    free(watcher);
}
