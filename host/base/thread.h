#ifndef PL_BASE_THREAD_H
#define PL_BASE_THREAD_H

#include <pthread.h>

/* Starts a joinable thread with every signal blocked, so that it never takes one meant for the
 * program. `name` (15 bytes at most) shows in ps. Returns 0 or a negative errno. */
int pl_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);

#endif
