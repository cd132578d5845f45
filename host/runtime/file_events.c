#include "runtime/file_events.h"

#include <errno.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/list.h"

enum {
    MOST_LINKS = 40
};

#define CHANGES                                                                                \
    (IN_CREATE | IN_DELETE | IN_MOVE | IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_MOVE_SELF | \
     IN_DELETE_SELF)

/* One name that matters in a watched folder; "" for a watched file itself, or for a hosted folder,
 * where every manifest and script does. */
typedef struct interest {
    int watch;
    char name[NAME_MAX + 1];
} interest;

struct pl_file_events {
    uv_poll_t poll;
    int fd;
    void (*hint)(void *context);
    void *context;
    pl_buffer interests;
    bool reliable;
    bool writing;
};

static const interest *interests_in(const pl_buffer *buffer, size_t *count)
{
    *count = buffer->length / sizeof(interest);
    return (const interest *)(const void *)buffer->data;
}

static bool matters(const pl_file_events *events, const struct inotify_event *event)
{
    size_t count;
    const interest *interests = interests_in(&events->interests, &count);
    for (size_t i = 0; i < count; i++) {
        if (interests[i].watch != event->wd)
            continue;
        if (!event->len || (*interests[i].name ? strcmp(interests[i].name, event->name) == 0
                                               : pl_inputs_is_hosted(event->name)))
            return true;
    }
    return event->mask & IN_Q_OVERFLOW;
}

static void on_readable(uv_poll_t *poll, int status, int ready)
{
    (void)status;
    (void)ready;
    pl_file_events *events = poll->data;
    alignas(struct inotify_event) char bytes[4096];
    ssize_t length = read(events->fd, bytes, sizeof bytes);
    for (ssize_t at = 0; at < length;) {
        const struct inotify_event *event = (const void *)(bytes + at);
        at += (ssize_t)(sizeof *event + event->len);
        if (!matters(events, event))
            continue;
        if (!(event->mask & IN_ATTRIB))
            events->writing = event->mask & IN_MODIFY;
        events->hint(events->context);
    }
}

pl_file_events *pl_file_events_open(uv_loop_t *loop, void (*hint)(void *context), void *context)
{
    int fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    pl_file_events *events = fd < 0 ? NULL : malloc(sizeof *events);
    if (events)
        *events = (pl_file_events){.fd = fd, .hint = hint, .context = context};
    if (!events || uv_poll_init(loop, &events->poll, fd) < 0) {
        if (fd >= 0)
            close(fd);
        free(events);
        return NULL;
    }
    events->poll.data = events;
    uv_poll_start(&events->poll, UV_READABLE, on_readable);
    return events;
}

static void on_closed(uv_handle_t *handle)
{
    pl_file_events *events = handle->data;
    close(events->fd);
    pl_buffer_free(&events->interests);
    free(events);
}

void pl_file_events_close(pl_file_events *events)
{
    if (events)
        uv_close((uv_handle_t *)&events->poll, on_closed);
}

/* On network and FUSE file systems, changes made elsewhere raise no event. */
static bool is_local(const char *path)
{
    static const uint32_t local[] = {
        EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,       BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC, TMPFS_MAGIC,
        RAMFS_MAGIC,      OVERLAYFS_SUPER_MAGIC, SQUASHFS_MAGIC,    0x2FC12FC1, /* ZFS */
    };
    struct statfs system;
    if (statfs(path, &system) < 0)
        return false;
    for (size_t i = 0; i < PL_COUNT(local); i++) {
        if ((uint32_t)system.f_type == local[i])
            return true;
    }
    return false;
}

static void watch_name(pl_file_events *events, const char *path, const char *name, int length)
{
    interest added = {.watch = inotify_add_watch(events->fd, path, CHANGES)};
    snprintf(added.name, sizeof added.name, "%.*s", length, name);
    events->reliable &= added.watch >= 0 && is_local(path);
    if (added.watch >= 0)
        pl_buffer_append(&events->interests, &added, sizeof added);
}

/* Watches `path` up to its first symbolic link. If it has one, this returns true, and *next is the
 * path with that link spelled out. */
static bool watch_up_to_link(pl_file_events *events, const char *path, pl_buffer *next)
{
    char entry[PATH_MAX];
    for (const char *name = path + strspn(path, "/"); *name;) {
        int folder_length = (int)(name - path);
        const char *end = name + strcspn(name, "/");
        const char *rest = end + strspn(end, "/");
        snprintf(entry, sizeof entry, "%.*s", (int)(end - path), path);
        char target[PATH_MAX];
        ssize_t target_length = readlink(entry, target, sizeof target);
        bool passable = target_length < 0 && errno == EINVAL;
        if (passable && !*rest)
            watch_name(events, entry, "", 0);
        snprintf(entry, sizeof entry, "%.*s.", folder_length, path);
        if (!passable || !*rest)
            watch_name(events, entry, name, (int)(end - name));
        if (target_length > 0)
            pl_buffer_printf(next, "%.*s%.*s%s", *target == '/' ? 0 : folder_length, path,
                             (int)target_length, target, end);
        if (!passable)
            return target_length > 0;
        name = rest;
    }
    return false;
}

static void watch_path(pl_file_events *events, const char *path)
{
    pl_buffer current = {0};
    pl_buffer_append_text(&current, path);
    for (int links = 0, more = true; more && links < MOST_LINKS; links++) {
        pl_buffer next = {0};
        more = watch_up_to_link(events, pl_buffer_text(&current), &next);
        pl_buffer_free(&current);
        current = next;
    }
    pl_buffer_free(&current);
}

static bool has_watch(const pl_buffer *buffer, int watch)
{
    size_t count;
    const interest *interests = interests_in(buffer, &count);
    for (size_t i = 0; i < count; i++) {
        if (interests[i].watch == watch)
            return true;
    }
    return false;
}

bool pl_file_events_watch(pl_file_events *events, const pl_inputs *inputs)
{
    if (!events)
        return false;
    pl_buffer before = events->interests;
    events->interests = (pl_buffer){0};
    events->reliable = true;
    for (const pl_input *input = inputs->first; input; input = input->next) {
        if (input->state != PL_INPUT_STREAM)
            watch_path(events, input->path);
    }
    size_t count;
    const interest *old = interests_in(&before, &count);
    for (size_t i = 0; i < count; i++) {
        if (!has_watch(&events->interests, old[i].watch))
            inotify_rm_watch(events->fd, old[i].watch);
    }
    pl_buffer_free(&before);
    return events->reliable && !events->interests.failed;
}

bool pl_file_events_writer_is_active(const pl_file_events *events)
{
    return events && events->writing;
}
