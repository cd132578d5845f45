#include "sources/feed.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "sources/lines.h"
#include "sources/queue.h"

typedef struct fed_file {
    struct fed_file *next;
    pl_lines lines;
    char path[];
} fed_file;

typedef struct fed_source {
    pl_source source;
    pl_queue queue;
    fed_file *files;
} fed_source;

static int open_fed(pl_host *host, const char *key, bool from_start, pl_source **out, pl_error *err)
{
    (void)host;
    (void)key;
    (void)from_start;
    fed_source *fed = calloc(1, sizeof *fed);
    if (!fed)
        return pl_fail(err, -ENOMEM, "out of memory");
    *out = &fed->source;
    return 0;
}

static void close_fed(pl_source *source)
{
    fed_source *fed = PL_CONTAINER(source, fed_source, source);
    for (fed_file *file; (file = fed->files);) {
        fed->files = file->next;
        pl_lines_free(&file->lines);
        free(file);
    }
    pl_queue_free(&fed->queue);
    free(fed);
}

static pl_take take(pl_source *source, pl_source_record *out)
{
    fed_source *fed = PL_CONTAINER(source, fed_source, source);
    return pl_queue_take(&fed->queue, out) ? PL_TAKE_RECORD : PL_TAKE_NOTHING;
}

static uint64_t lag(const pl_source *source)
{
    return PL_CONTAINER(source, fed_source, source)->queue.payload;
}

const pl_source_kind pl_fed_log_kind = {
    .open = open_fed,
    .close = close_fed,
    .take = take,
    .lag = lag,
    .taken_stat = PL_STAT_LINES,
    .dropped_stat = PL_STAT_LINES_SKIPPED,
};

const pl_source_kind pl_fed_socket_kind = {
    .open = open_fed,
    .close = close_fed,
    .take = take,
    .lag = lag,
    .taken_stat = PL_STAT_DATAGRAMS,
    .dropped_stat = PL_STAT_DATAGRAMS_DROPPED,
    .exclusive = true,
};

static fed_file *file_of(fed_source *fed, const char *path)
{
    for (fed_file *file = fed->files; file; file = file->next) {
        if (strcmp(file->path, path) == 0)
            return file;
    }
    size_t size = strlen(path) + 1;
    fed_file *added = calloc(1, sizeof *added + size);
    if (added) {
        memcpy(added->path, path, size);
        added->next = fed->files;
        fed->files = added;
    }
    return added;
}

static bool put_lines(fed_source *fed, const pl_source_record *input)
{
    fed_file *file = file_of(fed, input->path);
    if (!file)
        return false;
    pl_buffer_append(&file->lines.bytes, input->bytes, input->size);
    pl_source_record line = {.path = file->path};
    while (pl_lines_take(&file->lines, &line.bytes, &line.size, &fed->source.dropped)) {
        if (!pl_queue_put(&fed->queue, &line))
            return false;
    }
    return !file->lines.bytes.failed;
}

static bool wants(const pl_source *source, const char *name, bool is_log)
{
    if (source->kind != (is_log ? &pl_fed_log_kind : &pl_fed_socket_kind))
        return false;
    return strcmp(source->key, name) == 0 ||
           (is_log && fnmatch(source->key, name, FNM_PATHNAME | FNM_PERIOD) == 0);
}

static bool step_any(pl_host *host)
{
    pl_list_each (node, &host->resources) {
        pl_source *source = pl_source_of(PL_CONTAINER(node, pl_resource, link));
        if (source && pl_source_step(source))
            return true;
    }
    return false;
}

static int feed(pl_host *host, const char *name, const pl_source_record *input)
{
    int followers = 0;
    pl_list_each (node, &host->resources) {
        pl_source *source = pl_source_of(PL_CONTAINER(node, pl_resource, link));
        if (!source || !wants(source, name, input->path != NULL))
            continue;
        fed_source *fed = PL_CONTAINER(source, fed_source, source);
        if (!(input->path ? put_lines(fed, input) : pl_queue_put(&fed->queue, input)))
            return -ENOMEM;
        followers += !pl_list_empty(&source->followers);
        pl_source_announce(source);
    }
    while (step_any(host))
        continue;
    return followers;
}

int pl_feed_log(pl_host *host, const char *path, const char *bytes, size_t size)
{
    return feed(host, path, &(pl_source_record){bytes, size, path});
}

int pl_feed_datagram(pl_host *host, const char *address, const char *bytes, size_t size)
{
    return feed(host, address, &(pl_source_record){bytes, size, NULL});
}
