/* A script across all its versions: its name, its log, and its instance of "Perflua Script". */
#ifndef PL_RUNTIME_SCRIPT_H
#define PL_RUNTIME_SCRIPT_H

#include "base/log.h"
#include "runtime/host_impl.h"

/* The counters of "Perflua Script". Each one's id is its value here plus 1, so add at the end. */
typedef enum pl_stat {
    PL_STAT_ERRORS,
    PL_STAT_RELOADS,
    PL_STAT_RELOAD_FAILURES,
    PL_STAT_RELOAD_OK,
    PL_STAT_MEMORY_BYTES,
    PL_STAT_LIMIT_HITS,
    PL_STAT_LOG_ENTRIES_DROPPED,
    PL_STAT_LINES,
    PL_STAT_LINES_SKIPPED,
    PL_STAT_DATAGRAMS,
    PL_STAT_DATAGRAMS_DROPPED,
    PL_STAT_LAG_BYTES,
    PL_STAT_COUNT,
} pl_stat;

/* That set's key. Live sets count theirs up from 1. */
#define PL_SCRIPT_SET_KEY 0

typedef struct pl_script {
    pl_instance instance;
    pl_host *host;
    unsigned version_count;
    uint64_t stats[PL_STAT_COUNT];
    const size_t *memory; /* the running version's */
    pl_error last_error;  /* "" before the first */
    pl_log_limit log_limit;
    pl_timer dropped_notice;
    char name[];
} pl_script;

/* The running script that the file at `path` is a version of, else a new one. NULL without memory.
 * Each call takes one pl_script_release. */
pl_script *pl_script_acquire(pl_host *host, const char *path);
void pl_script_release(pl_script *script);

/* Lists it in "Perflua Script", with the memory of the version that now runs. */
void pl_script_publish(pl_script *script, const size_t *memory);

/* Logs under the script's name, within its rate limit. */
void pl_script_log(pl_script *script, pl_log_level level, const char *format, ...) PL_PRINTF(3, 4);

/* The schema of "Perflua Script", or NULL without memory. */
pl_schema *pl_script_schema_new(void);

/* A pl_rows_writer for that set; the context is the host. */
void pl_script_write_rows(pl_block_writer *writer, const pl_filter *filter, void *host);

#endif
