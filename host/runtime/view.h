/* A live set as one generation of manifests and scripts sees it: which counter is in which slot,
 * how many instances there may be, and when they expire. */
#ifndef PL_RUNTIME_VIEW_H
#define PL_RUNTIME_VIEW_H

#include "base/error.h"
#include "runtime/journal.h"
#include "runtime/live_set.h"
#include "runtime/timer.h"
#include "schema/schema.h"

#define PL_DEFAULT_MAX_INSTANCES 1000000
#define PL_MAX_MAX_INSTANCES 1000000000

/* Times of writes are kept as 32-bit stamps of 10 ms, which wrap; hence the longest ttl. */
#define PL_TICKS_PER_STAMP (10 * PL_TICKS_PER_MILLISECOND)
#define PL_MAX_TTL_DAYS 400

/* What all of a host's views share. */
typedef struct pl_ledger {
    pl_timers *timers;
    pl_journal journal;
    uint32_t stamp; /* now, as of the last entry into Lua */
    uint32_t last_key;
} pl_ledger;

static inline uint32_t pl_stamp(uint64_t ticks)
{
    return (uint32_t)(ticks / PL_TICKS_PER_STAMP);
}

/* The host fills in time and frequency counters until a script writes them. */
typedef enum pl_role {
    PL_ROLE_VALUE,
    PL_ROLE_TIME,
    PL_ROLE_FREQUENCY,
} pl_role;

typedef struct pl_placement {
    uint32_t slot;
    pl_role role;
} pl_placement;

typedef struct pl_view {
    const pl_counter_set *set;
    pl_live_set *live;
    pl_ledger *ledger;
    uint64_t ttl; /* in ticks; 0 for none */
    bool has_expired_any;
    size_t max_instances;
    pl_timer sweep;
    pl_placement placements[]; /* for each of the set's counters */
} pl_view;

/* A view of `set`, which it borrows. If `previous` (which may be NULL) shows the same set, the two
 * share instances, and the values of counters with the same id and type. NULL without memory. */
pl_view *pl_view_new(pl_ledger *ledger, const pl_counter_set *set, const pl_view *previous);

/* The instances go with their last view. */
void pl_view_free(pl_view *view);

static inline pl_placement pl_view_place(const pl_view *view, const pl_counter *counter)
{
    return view->placements[pl_counter_index(view->set, counter)];
}

void pl_view_set_ttl(pl_view *view, uint64_t ttl);

/* `name` comes from pl_instance_name_prepare, and no such instance exists. Returns -ENOSPC at the
 * cap, or -ENOMEM. */
int pl_view_create(pl_view *view, const char *name, size_t length, uint32_t id, pl_record **out,
                   pl_error *err);
int pl_view_delete(pl_view *view, pl_record *record);

/* Keeps the instance from expiring, or takes back one such call. Returns 0 or -ENOMEM. */
int pl_view_pin(pl_view *view, pl_record *record, bool pinned);

#endif
