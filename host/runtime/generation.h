/* All that one load of the files gives: manifests, views of their sets, and a version of each
 * script. A reload builds a new generation beside the running one, and then swaps them. */
#ifndef PL_RUNTIME_GENERATION_H
#define PL_RUNTIME_GENERATION_H

#include "manifest/manifest.h"
#include "runtime/version.h"

typedef struct pl_generation {
    pl_host *host;
    bool committed;
    pl_inputs inputs;
    pl_buffer files; /* the paths of the manifests and scripts, each with its NUL */
    pl_manifest *manifests;
    size_t manifest_count;
    uint64_t manifests_hash;
    const char *first_manifest;
    pl_view **views;
    size_t view_count;
    pl_list versions;
} pl_generation;

/* NULL without memory. */
pl_generation *pl_generation_new(pl_host *host);

/* These two report to *diagnostics, and return whether there was no error. The first reads the
 * manifests and changes no value; the second runs the top levels. */
bool pl_generation_read_manifests(pl_generation *generation, pl_diagnostics *diagnostics);
bool pl_generation_run_scripts(pl_generation *generation, pl_diagnostics *diagnostics);

/* Frees the versions, whose finalizers may still write values. */
void pl_generation_end_scripts(pl_generation *generation);

/* Accepts NULL. */
void pl_generation_free(pl_generation *generation);

/* The index in `views` of the set with this key, or view_count. */
size_t pl_generation_view_index(const pl_generation *generation, uint32_t key);

/* The set with this key, "Perflua Script" included, or NULL. */
const pl_counter_set *pl_generation_set(const pl_generation *generation, uint32_t key);

#endif
