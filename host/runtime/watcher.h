/* Reloads the host when its files change. Change events only say when to look: what decides is
 * whether the contents differ from what was last loaded, and have stopped changing. */
#ifndef PL_RUNTIME_WATCHER_H
#define PL_RUNTIME_WATCHER_H

#include "runtime/host_impl.h"

typedef struct pl_watcher pl_watcher;

/* Sets host->watcher. */
int pl_watcher_start(pl_host *host, pl_error *err);

/* Call when the host's inputs have changed. Both accept NULL. */
void pl_watcher_refresh(pl_watcher *watcher);
void pl_watcher_stop(pl_watcher *watcher);

#endif
