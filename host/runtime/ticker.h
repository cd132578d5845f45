/* A script's timers: perf.every, perf.after and perf.spawn. */
#ifndef PL_RUNTIME_TICKER_H
#define PL_RUNTIME_TICKER_H

#include "runtime/version.h"

typedef struct pl_ticker pl_ticker;

/* Pushes a started ticker, as a userdata without a metatable, for the function at `index`. It stays
 * alive by itself until it is cancelled or has had its only tick. */
pl_ticker *pl_ticker_push(lua_State *L, int index, uint64_t interval, bool repeats);

/* A tick that is under way goes on. Harmless when repeated. */
void pl_ticker_cancel(lua_State *L, pl_ticker *ticker);

/* Lets each new timer that has the interval of one of the previous version's go on in its rhythm,
 * and likewise one that the top level starts in the same turn with an interval that is near.
 * Otherwise a timer slower than the reloads would never fire. */
void pl_tickers_inherit(pl_version *version, const pl_version *previous);

void pl_tickers_stop(pl_version *version);

#endif
