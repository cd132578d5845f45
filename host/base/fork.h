/* What a library with threads of its own must do about its program's fork(): keep its descriptors
 * out of the child, and its locks usable there. */
#ifndef PL_BASE_FORK_H
#define PL_BASE_FORK_H

#include <pthread.h>

#include "base/list.h"

/* Goes up in each child, so that an object can tell that its threads stayed in the parent. */
unsigned pl_fork_generation(void);

/* A descriptor that is closed in a child. `number` is negative while there is none. */
typedef struct pl_private_fd {
    pl_list node;
    int number;
} pl_private_fd;

/* Calls `open`, which returns a descriptor or a negative errno, with forks held off. Returns 0 or
 * that errno. */
int pl_private_fd_open(pl_private_fd *fd, int (*open)(void *context), void *context);

/* Harmless if there is none. */
void pl_private_fd_close(pl_private_fd *fd);

/* A mutex that fork() waits for. Its holder must not fork, take another one, or call any function
 * declared here other than pl_fork_generation. */
typedef struct pl_fork_mutex {
    pl_list node;
    pthread_mutex_t mutex;
} pl_fork_mutex;

void pl_fork_mutex_init(pl_fork_mutex *lock);
void pl_fork_mutex_destroy(pl_fork_mutex *lock);

#endif
