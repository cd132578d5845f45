/* The profilers that `perflua profiler register` has noted, one file each: see docs/profiling.md.
 */
#ifndef PL_PROFILER_REGISTRY_H
#define PL_PROFILER_REGISTRY_H

#include "base/arena.h"
#include "profiler/library.h"

typedef struct pl_registration {
    struct pl_registration *next;
    const char *file;
    bool own;            /* it is in the folder that this user registers in */
    const char *problem; /* NULL, or why the fields below are NULL */
    const char *clsid, *path;
    const char *prog_id; /* may be NULL */
} pl_registration;

typedef struct pl_registry {
    pl_registration *first; /* the user's own, which win, and then the machine's */
    pl_arena arena;
} pl_registry;

void pl_registry_load(pl_registry *registry);
void pl_registry_free(pl_registry *registry);

/* By CLSID or ProgID; NULL if there is none. */
const pl_registration *pl_registry_find(const pl_registry *registry, const char *id);

/* Registers the library at `path`, or updates it. Returns -EEXIST if its name is another's. */
int pl_registry_add(const PERFLUA_PROFILER *class, const char *path, pl_error *err);

/* Removes this user's registration. A damaged one is known only by its CLSID. */
int pl_registry_remove(const char *id, pl_error *err);

#endif
