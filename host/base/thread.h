#ifndef PL_BASE_THREAD_H
#define PL_BASE_THREAD_H

#include <pthread.h>

/* Starts a joinable thread that blocks signals, so that it never takes one meant for the program.
 * Faults stay open: a blocked one would end the process without running the program's handler.
 * `name` (15 bytes at most) shows in ps. Returns 0 or a negative errno. */
int pl_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);

#endif
