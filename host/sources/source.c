/* Which follower gets which source, and when a source closes. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "runtime/generation.h"
#include "sources/follower.h"

#define WAIT_FOR_LATE_FOLLOWER (30 * PL_TICKS_PER_SECOND)

static void release_source(pl_resource *resource)
{
    pl_source *source = PL_CONTAINER(resource, pl_source, resource);
    pl_list_remove(&resource->link);
    pl_timer_stop(&source->host->timers, &source->linger);
    free(source->key);
    free(source->script);
    source->kind->close(source);
}

pl_source *pl_source_of(pl_resource *resource)
{
    return resource->release == release_source ? PL_CONTAINER(resource, pl_source, resource) : NULL;
}

pl_follower *pl_source_follower(const pl_source *source)
{
    pl_list_each (node, &source->followers) {
        pl_follower *follower = PL_CONTAINER(node, pl_follower, link);
        if (follower->version->phase == PL_PHASE_RUNNING)
            return follower;
    }
    return NULL;
}

static void end_lingering(pl_timer *timer)
{
    pl_source *source = PL_CONTAINER(timer, pl_source, linger);
    if (pl_list_empty(&source->followers))
        release_source(&source->resource);
}

static bool is_followed_in(const pl_source *source, const pl_generation *generation)
{
    pl_list_each (node, &source->followers) {
        if (PL_CONTAINER(node, pl_follower, link)->version->generation == generation)
            return true;
    }
    return false;
}

static bool has_script(const pl_generation *generation, const char *script)
{
    const pl_buffer *files = &generation->files;
    for (const char *file = NULL; (file = pl_buffer_next_text(files, file));) {
        if (strcmp(pl_file_base_name(file), script) == 0)
            return true;
    }
    return false;
}

/* Each script keeps its own place in a log; only that of a script that is gone, perhaps renamed,
 * is open to others. A socket goes to whoever asks. */
static int find_source(const pl_version *version, const pl_source_kind *kind, const char *key,
                       pl_source **out, pl_error *err)
{
    *out = NULL;
    pl_list_each (node, &version->host->resources) {
        pl_source *source = pl_source_of(PL_CONTAINER(node, pl_resource, link));
        if (!source || source->kind != kind || strcmp(source->key, key) != 0)
            continue;
        bool taken = is_followed_in(source, version->generation);
        if (taken && kind->exclusive)
            return pl_fail(err, -EADDRINUSE, "cannot listen on %s: %s already does", key,
                           source->script);
        bool own = strcmp(source->script, pl_file_base_name(version->path)) == 0;
        if (taken || !(own || kind->exclusive || !has_script(version->generation, source->script)))
            continue;
        if (own || !*out)
            *out = source;
        if (own)
            break;
    }
    return 0;
}

static int open_source(const pl_version *version, const pl_source_kind *kind, const char *key,
                       bool from_start, pl_source **out, pl_error *err)
{
    char *own_key = strdup(key);
    char *script = strdup(pl_file_base_name(version->path));
    int rc = own_key && script ? kind->open(version->host, own_key, from_start, out, err)
                               : pl_fail(err, -ENOMEM, "out of memory");
    if (rc < 0) {
        free(own_key);
        free(script);
        return rc;
    }
    pl_source *source = *out;
    *source = (pl_source){.resource.release = release_source,
                          .kind = kind,
                          .host = version->host,
                          .key = own_key,
                          .script = script,
                          .linger.fire = end_lingering};
    pl_list_init(&source->followers);
    pl_list_append(&version->host->resources, &source->resource.link);
    return 0;
}

int pl_source_join(pl_follower *follower, const pl_source_kind *kind, const char *key,
                   bool from_start, pl_error *err)
{
    pl_source *source;
    int rc = find_source(follower->version, kind, key, &source, err);
    if (rc == 0 && !source)
        rc = open_source(follower->version, kind, key, from_start, &source, err);
    if (rc < 0)
        return rc;
    follower->source = source;
    pl_list_append(&source->followers, &follower->link);
    return 0;
}

static void note_script(pl_source *source, const pl_version *version)
{
    char *script = strdup(pl_file_base_name(version->path));
    if (!script)
        return;
    free(source->script);
    source->script = script;
}

/* A wait of no time still lets the functions that the new top levels spawned go first. */
void pl_source_leave(pl_follower *follower)
{
    pl_source *source = follower->source;
    const pl_version *version = follower->version;
    pl_timers *timers = &source->host->timers;
    follower->source = NULL;
    pl_list_remove(&follower->link);
    if (version->generation->committed)
        note_script(source, version);
    if (!pl_list_empty(&source->followers))
        return;
    if (version->generation->committed && version->phase != PL_PHASE_RUNNING)
        pl_timer_start(timers, &source->linger,
                       pl_timers_now(timers) + (follower->late ? WAIT_FOR_LATE_FOLLOWER : 0));
    else if (version->generation->committed || !pl_timer_is_running(&source->linger))
        release_source(&source->resource);
}
