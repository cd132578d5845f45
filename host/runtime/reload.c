/* Loading and reloading: build a generation, and either commit it or leave no trace of it. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "runtime/generation.h"
#include "runtime/inquiry.h"
#include "runtime/jobs.h"
#include "runtime/watcher.h"

/* Under the journal, so that the running version has its bindings back if the reload fails. */
static bool hand_over_bound_tables(const pl_generation *running, pl_diagnostics *diagnostics)
{
    pl_list_each (node, &running->versions) {
        pl_version *version = PL_CONTAINER(node, pl_version, link);
        pl_error err;
        if (pl_version_read_bound_tables(version, NULL, &err) < 0) {
            pl_diagnostics_add(diagnostics, PL_ERROR, version->path, 0, "%s", err.message);
            return false;
        }
    }
    return true;
}

static void choose_name(pl_host *host, const pl_generation *generation)
{
    const char *first =
        generation->first_manifest ? generation->first_manifest : generation->files.data;
    const char *name = host->options.name ? host->options.name : pl_file_base_name(first);
    const char *extension = host->options.name ? NULL : strrchr(name, '.');
    size_t length = extension && extension != name ? (size_t)(extension - name) : strlen(name);
    snprintf(host->name, sizeof host->name, "%.*s", (int)length, name);
}

static bool publish(pl_host *host, const pl_generation *next, pl_diagnostics *diagnostics)
{
    if (!host->current)
        choose_name(host, next);
    bool serves = host->server || host->options.mode == PL_HOST_PUBLISH;
    bool same_sets = host->current && host->current->manifests_hash == next->manifests_hash;
    pl_error err;
    if (!serves || same_sets || pl_jobs_publish(host, next, &err) == 0)
        return true;
    pl_diagnostics_add(diagnostics, PL_ERROR, "perflua", 0, "%s", err.message);
    return false;
}

static bool build(pl_host *host, pl_generation *next, pl_diagnostics *diagnostics)
{
    if (!pl_generation_read_manifests(next, diagnostics))
        return false;
    host->ledger.journal.recording = host->current != NULL; /* a first load has nothing to spoil */
    return (!host->current || hand_over_bound_tables(host->current, diagnostics)) &&
           pl_generation_run_scripts(next, diagnostics) && publish(host, next, diagnostics);
}

static void commit(pl_host *host, pl_generation *next)
{
    pl_generation *previous = host->current;
    pl_journal_commit(&host->ledger.journal);
    host->current = next;
    next->committed = true;
    pl_list_each (node, &next->versions) {
        pl_version *version = PL_CONTAINER(node, pl_version, link);
        version->phase = PL_PHASE_RUNNING;
        pl_script_publish(version->script, &version->memory);
    }
    if (!previous)
        return;
    pl_inquiries_restart(host);
    pl_list_each (node, &previous->versions)
        pl_hooks_retire(PL_CONTAINER(node, pl_version, link));
    pl_generation_free(previous);
}

static void abandon(pl_host *host, pl_generation *next)
{
    pl_generation_end_scripts(next);
    pl_journal_undo(&host->ledger.journal);
    host->failed_inputs = next->inputs;
    next->inputs = (pl_inputs){0};
    if (host->current) /* saving a file that this attempt never got to is worth another too */
        pl_inputs_include(&host->failed_inputs, &host->current->inputs);
    pl_generation_free(next);
}

static int load(pl_host *host, pl_diagnostics *diagnostics)
{
    pl_generation *next = pl_generation_new(host);
    if (!next) {
        pl_diagnostics_add(diagnostics, PL_ERROR, "perflua", 0, "out of memory");
        return -ENOMEM;
    }
    pl_inputs_free(&host->failed_inputs);
    if (!build(host, next, diagnostics)) {
        abandon(host, next);
        return -EINVAL;
    }
    commit(host, next);
    return 0;
}

int pl_host_load(pl_host *host, pl_diagnostics *diagnostics)
{
    int rc = load(host, diagnostics);
    pl_error err;
    if (rc == 0 && host->options.watch_files && (rc = pl_watcher_start(host, &err)) < 0)
        pl_diagnostics_add(diagnostics, PL_ERROR, "perflua", 0, "%s", err.message);
    return rc;
}

int pl_host_reload(pl_host *host, pl_error *err)
{
    pl_diagnostics diagnostics = {0};
    uint64_t manifests_before = host->current->manifests_hash;
    uint64_t began = pl_clock_now();
    int rc = load(host, &diagnostics);
    double milliseconds = (double)(pl_clock_now() - began) / (double)PL_TICKS_PER_MILLISECOND;
    pl_error warnings;
    pl_diagnostics_describe(&diagnostics, PL_WARNING, &warnings);
    pl_diagnostics_describe(&diagnostics, PL_ERROR, &host->reload_error);
    pl_diagnostics_free(&diagnostics);
    pl_watcher_refresh(host->watcher);
    bool logs = host->options.mode == PL_HOST_PUBLISH;
    if (rc < 0) {
        host->reload_failures++;
        if (!*host->reload_error.message)
            pl_error_set(&host->reload_error, "out of memory");
        if (logs)
            pl_log(PL_LOG_ERROR, "reload failed, and the previous version runs on: %s",
                   host->reload_error.message);
        return pl_fail(err, rc, "%s", host->reload_error.message);
    }
    host->reloads++;
    if (logs && *warnings.message && host->current->manifests_hash != manifests_before)
        pl_log(PL_LOG_WARN, "%s", warnings.message);
    if (logs)
        pl_log(PL_LOG_INFO, "reloaded in %.2f ms", milliseconds);
    return 0;
}
