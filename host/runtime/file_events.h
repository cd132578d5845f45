/* Hints that a host's input files may have changed. This uses inotify itself, as libuv's wrapper
 * cannot tell whether a writer has finished. */
#ifndef PL_RUNTIME_FILE_EVENTS_H
#define PL_RUNTIME_FILE_EVENTS_H

#include <stdbool.h>
#include <uv.h>

#include "runtime/inputs.h"

typedef struct pl_file_events pl_file_events;

/* NULL if there are no events to be had. Every function below accepts that. */
pl_file_events *pl_file_events_open(uv_loop_t *loop, void (*hint)(void *context), void *context);
void pl_file_events_close(pl_file_events *events);

/* Watches these inputs, and no others: each file, its folder, and every symbolic link on the way
 * to it. Returns whether events can be relied on for all of them. */
bool pl_file_events_watch(pl_file_events *events, const pl_inputs *inputs);

/* Whether one of the files has been written to, and not closed since. */
bool pl_file_events_writer_is_active(const pl_file_events *events);

#endif
