#include "runtime/trouble.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/generation.h"

enum {
    MOST_TROUBLES = 256,
    ERRORS_LOGGED_AT_ONCE = 3,
    SECONDS_BETWEEN_ERRORS = 30,
    LONGEST_REST_SECONDS = 300,
};

typedef struct trouble {
    pl_list link;
    pl_place place;
    pl_log_limit log_limit;
    unsigned strikes; /* limits hit since it last returned */
    uint64_t resting_until;
} trouble;

static trouble *find(const pl_version *version, const char *place, size_t *count)
{
    pl_list_each (node, &version->troubles) {
        trouble *known = PL_CONTAINER(node, trouble, link);
        if (strcmp(known->place.text, place) == 0)
            return known;
        ++*count;
    }
    return NULL;
}

static trouble *add(pl_version *version, const char *place)
{
    trouble *added = calloc(1, sizeof *added);
    if (!added)
        return NULL;
    pl_place_set(&added->place, place, 0);
    added->log_limit = (pl_log_limit){.burst = ERRORS_LOGGED_AT_ONCE,
                                      .interval = SECONDS_BETWEEN_ERRORS * PL_TICKS_PER_SECOND};
    pl_list_append(&version->troubles, &added->link);
    return added;
}

static void log_error(pl_script *script, trouble *known, const char *message)
{
    if (known && !pl_log_limit_allows(&known->log_limit)) {
        script->stats[PL_STAT_LOG_ENTRIES_DROPPED]++;
        if (known->log_limit.dropped == 1)
            pl_script_log(script, PL_LOG_WARN,
                          "%s: this handler keeps failing; one error in %d s is logged from now on",
                          known->place.text, SECONDS_BETWEEN_ERRORS);
        return;
    }
    if (known) /* a script's own chatter must not use up the room for its errors */
        pl_log(PL_LOG_ERROR, "%s: %s", script->name, message);
    else
        pl_script_log(script, PL_LOG_ERROR, "%s", message);
}

/* From the second strike on it rests, at first for twice the time limit, and then ever longer. */
static void strike(pl_version *version, trouble *known)
{
    if (++known->strikes < 2)
        return;
    const uint64_t longest = LONGEST_REST_SECONDS * PL_TICKS_PER_SECOND;
    uint64_t limit = version->host->options.time_limit;
    uint64_t rest = limit ? limit : PL_TICKS_PER_SECOND;
    for (unsigned i = 1; i < known->strikes && rest < longest; i++)
        rest = rest * 2 < longest ? rest * 2 : longest;
    known->resting_until = pl_timers_now(&version->host->timers) + rest;
    pl_script_log(version->script, PL_LOG_WARN,
                  "%s: hit a limit %u times in a row; backing off for %g s", known->place.text,
                  known->strikes, (double)rest / (double)PL_TICKS_PER_SECOND);
}

void pl_trouble_note(pl_version *version, const char *place, pl_task_end end, const char *message)
{
    size_t count = 0;
    trouble *known = find(version, place, &count);
    if (end == PL_TASK_RETURNED && known)
        known->strikes = 0;
    if (end == PL_TASK_RETURNED || end == PL_TASK_CANCELLED)
        return;
    if (!known && count < MOST_TROUBLES)
        known = add(version, place);
    pl_script *script = version->script;
    log_error(script, known, message);
    if (!version->generation->committed) /* a reload that fails leaves no trace */
        return;
    script->stats[PL_STAT_ERRORS]++;
    script->stats[PL_STAT_LIMIT_HITS] += end == PL_TASK_OVER_LIMIT;
    pl_error_set(&script->last_error, "%s", message);
    if (version->host->options.on_error)
        version->host->options.on_error(message, version->host->options.context);
    if (end == PL_TASK_OVER_LIMIT && known)
        strike(version, known);
}

uint64_t pl_trouble_resting_until(const pl_version *version, const char *place)
{
    size_t count = 0;
    const trouble *known = find(version, place, &count);
    bool rests = known && known->resting_until > pl_timers_now(&version->host->timers);
    return rests ? known->resting_until : 0;
}

void pl_troubles_free(pl_version *version)
{
    for (pl_list *node; (node = pl_list_pop(&version->troubles));)
        free(PL_CONTAINER(node, trouble, link));
}
