#include "runtime/generation.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "runtime/failure.h"

pl_generation *pl_generation_new(pl_host *host)
{
    pl_generation *generation = calloc(1, sizeof *generation);
    if (!generation)
        return NULL;
    generation->host = host;
    pl_list_init(&generation->versions);
    return generation;
}

/* Steps through the paths: start with NULL. */
static const char *next_file(const pl_generation *generation, const char *file)
{
    return pl_buffer_next_text(&generation->files, file);
}

/* Naming a file twice, perhaps once through its folder, hosts it once. */
static bool is_repeat(const pl_generation *generation, const char *file)
{
    for (const char *each = next_file(generation, NULL); each != file;
         each = next_file(generation, each)) {
        if (strcmp(pl_file_base_name(each), pl_file_base_name(file)) == 0 &&
            pl_file_is_same(each, file))
            return true;
    }
    return false;
}

static void report(const pl_generation *generation, pl_diagnostics *diagnostics, const char *file,
                   const pl_error *err)
{
    int line = 0;
    const char *message = pl_failure_split(&generation->inputs, err->message, &file, &line);
    pl_diagnostics_add(diagnostics, PL_ERROR, file, line, "%s", message);
}

static bool list_files(pl_generation *generation, pl_diagnostics *diagnostics)
{
    const pl_host_options *options = &generation->host->options;
    for (size_t i = 0; i < options->path_count; i++) {
        const char *path = options->paths[i];
        struct stat status;
        pl_error err;
        if (stat(path, &status) < 0 || !S_ISDIR(status.st_mode))
            pl_buffer_append(&generation->files, path, strlen(path) + 1);
        else if (pl_inputs_list(&generation->inputs, path, &generation->files, &err) < 0)
            report(generation, diagnostics, path, &err);
    }
    size_t count = 0;
    for (const char *file = NULL; (file = next_file(generation, file));)
        count++;
    generation->manifests = calloc(count + 1, sizeof *generation->manifests);
    return generation->manifests && !generation->files.failed;
}

static void read_manifest(pl_generation *generation, const char *path, pl_diagnostics *diagnostics)
{
    const pl_generation *running = generation->host->current;
    pl_buffer bytes = {0};
    pl_error err;
    if (!generation->first_manifest)
        generation->first_manifest = path;
    if (pl_inputs_read(&generation->inputs, running ? &running->inputs : NULL, path, &bytes, &err) <
        0)
        report(generation, diagnostics, path, &err);
    else if (pl_manifest_parse(path, pl_buffer_text(&bytes), bytes.length,
                               &generation->manifests[generation->manifest_count],
                               diagnostics) == 0)
        generation->manifest_count++;
    uint64_t hashes[] = {generation->manifests_hash, pl_hash_stable(bytes.data, bytes.length)};
    generation->manifests_hash = pl_hash_stable(hashes, sizeof hashes);
    pl_buffer_free(&bytes);
}

static const pl_view *view_with_guid(const pl_generation *generation, const pl_guid *guid)
{
    for (size_t i = 0; generation && i < generation->view_count; i++) {
        if (pl_guid_equal(&generation->views[i]->set->guid, guid))
            return generation->views[i];
    }
    return NULL;
}

static bool add_view(pl_generation *generation, const pl_counter_set *set,
                     pl_diagnostics *diagnostics)
{
    pl_host *host = generation->host;
    const pl_view *twin = view_with_guid(generation, &set->guid);
    if (twin) {
        pl_diagnostics_add(diagnostics, PL_ERROR, set->provider->file, set->line,
                           "counter set \"%s\" has the same guid as \"%s\" at %s:%d",
                           set->name.text, twin->set->name.text, twin->set->provider->file,
                           twin->set->line);
        return true;
    }
    pl_view **views = realloc(generation->views, (generation->view_count + 1) * sizeof(pl_view *));
    if (!views)
        return false;
    generation->views = views;
    views[generation->view_count] =
        pl_view_new(&host->ledger, set, view_with_guid(host->current, &set->guid));
    return views[generation->view_count] && ++generation->view_count;
}

static bool add_views(pl_generation *generation, const pl_manifest *manifest,
                      pl_diagnostics *diagnostics)
{
    for (size_t i = 0; i < manifest->provider_count; i++) {
        const pl_schema *schema = manifest->providers[i];
        for (uint32_t j = 0; j < schema->set_count; j++) {
            if (!add_view(generation, &schema->sets[j], diagnostics))
                return false;
        }
    }
    return true;
}

bool pl_generation_read_manifests(pl_generation *generation, pl_diagnostics *diagnostics)
{
    const pl_host_options *options = &generation->host->options;
    size_t errors_before = diagnostics->error_count;
    bool had_memory = list_files(generation, diagnostics);
    for (const char *file = NULL; had_memory && (file = next_file(generation, file));) {
        if (!pl_inputs_is_script(file) && !is_repeat(generation, file))
            read_manifest(generation, file, diagnostics);
    }
    for (size_t i = 0; had_memory && i < generation->manifest_count; i++)
        had_memory = add_views(generation, &generation->manifests[i], diagnostics);
    if (!had_memory)
        pl_diagnostics_add(diagnostics, PL_ERROR, options->paths[0], 0, "out of memory");
    else if (!generation->files.length && diagnostics->error_count == errors_before)
        pl_diagnostics_add(diagnostics, PL_ERROR, options->paths[0], 0,
                           "there is no manifest (*.man) or script (*.lua) to host");
    return diagnostics->error_count == errors_before;
}

static pl_version *version_named(const pl_generation *generation, const char *name)
{
    if (!generation)
        return NULL;
    pl_list_each (node, &generation->versions) {
        pl_version *version = PL_CONTAINER(node, pl_version, link);
        if (strcmp(version->script->name, name) == 0)
            return version;
    }
    return NULL;
}

static int run_script(pl_generation *generation, const char *path, pl_error *err)
{
    pl_version *version;
    int rc = pl_version_new(generation, path, &version, err);
    if (rc < 0)
        return rc;
    const pl_version *twin = version_named(generation, version->script->name);
    pl_list_append(&generation->versions, &version->link);
    if (twin)
        return pl_fail(err, -EEXIST, "a script named \"%s\" is already hosted, from %s",
                       version->script->name, twin->path);
    return pl_version_load(version, version_named(generation->host->current, version->script->name),
                           err);
}

bool pl_generation_run_scripts(pl_generation *generation, pl_diagnostics *diagnostics)
{
    bool keep_going = generation->host->options.mode == PL_HOST_CHECK;
    bool loaded = true;
    for (const char *file = NULL; (loaded || keep_going) && (file = next_file(generation, file));) {
        pl_error err;
        if (!pl_inputs_is_script(file) || is_repeat(generation, file) ||
            run_script(generation, file, &err) == 0)
            continue;
        report(generation, diagnostics, file, &err);
        loaded = false;
    }
    return loaded;
}

void pl_generation_end_scripts(pl_generation *generation)
{
    for (pl_list *node; (node = pl_list_pop(&generation->versions));)
        pl_version_free(PL_CONTAINER(node, pl_version, link));
}

void pl_generation_free(pl_generation *generation)
{
    if (!generation)
        return;
    pl_generation_end_scripts(generation);
    for (size_t i = 0; i < generation->view_count; i++)
        pl_view_free(generation->views[i]);
    for (size_t i = 0; i < generation->manifest_count; i++)
        pl_manifest_free(&generation->manifests[i]);
    free(generation->views);
    free(generation->manifests);
    pl_buffer_free(&generation->files);
    pl_inputs_free(&generation->inputs);
    free(generation);
}

size_t pl_generation_view_index(const pl_generation *generation, uint32_t key)
{
    size_t index = 0;
    while (index < generation->view_count && generation->views[index]->live->key != key)
        index++;
    return index;
}

const pl_counter_set *pl_generation_set(const pl_generation *generation, uint32_t key)
{
    if (key == PL_SCRIPT_SET_KEY)
        return generation->host->script_schema->sets;
    if (key == PL_GUEST_SET_KEY)
        return generation->host->guest.set;
    size_t index = pl_generation_view_index(generation, key);
    return index < generation->view_count ? generation->views[index]->set : NULL;
}
