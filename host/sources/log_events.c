#include "sources/log_events.h"

#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <stdalign.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#define FOLDER_EVENTS                                                                   \
    (IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO | IN_ATTRIB | IN_DELETE_SELF | \
     IN_MOVE_SELF | IN_ONLYDIR)

static bool matches_some_part(const char *glob, const char *name)
{
    char part[PATH_MAX];
    for (size_t length; *glob; glob += length + (glob[length] == '/')) {
        length = strcspn(glob, "/");
        snprintf(part, sizeof part, "%.*s", (int)length, glob);
        if (strcmp(part, name) == 0 || fnmatch(part, name, FNM_PERIOD) == 0)
            return true;
    }
    return false;
}

static void on_events(void *context, int fd, int ready)
{
    (void)ready;
    const pl_log_events *events = context;
    alignas(struct inotify_event) char bytes[8192];
    ssize_t size = read(fd, bytes, sizeof bytes);
    bool names_changed = false;
    for (ssize_t at = 0; at < size;) {
        const struct inotify_event *event = (const void *)(bytes + at);
        at += (ssize_t)(sizeof *event + event->len);
        if (event->mask & IN_MODIFY)
            events->written(events->context, event->wd);
        else if (!(event->mask & IN_IGNORED))
            names_changed |= !event->len || matches_some_part(events->glob, event->name);
    }
    events->settled(events->context, names_changed);
}

void pl_log_events_open(pl_log_events *events, uv_loop_t *loop)
{
    events->fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    if (events->fd >= 0)
        events->poller = pl_poller_open(loop, events->fd, UV_READABLE, on_events, events);
    events->incomplete = !events->poller;
}

void pl_log_events_close(pl_log_events *events)
{
    pl_poller_close(events->poller);
    if (events->fd >= 0)
        close(events->fd);
}

static int watch(pl_log_events *events, const char *path, uint32_t mask)
{
    int added = inotify_add_watch(events->fd, path, mask);
    events->incomplete |= added < 0 && errno != ENOENT && errno != ENOTDIR;
    return added;
}

static bool watch_matches(pl_log_events *events, const char *folders)
{
    glob_t found = {0};
    bool any = false;
    if (glob(folders, GLOB_NOSORT | GLOB_NOCHECK | GLOB_ONLYDIR, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++)
            any |= watch(events, found.gl_pathv[i], FOLDER_EVENTS) >= 0;
    }
    globfree(&found);
    return any;
}

/* From the bottom up, as far as a folder that exists and has no wildcard in its path. */
static size_t watch_upwards(pl_log_events *events)
{
    char folders[PATH_MAX + sizeof "./"];
    snprintf(folders, sizeof folders, "%s%s", *events->glob == '/' ? "" : "./", events->glob);
    for (char *slash; (slash = strrchr(folders, '/'));) {
        *slash = '\0';
        if (watch_matches(events, *folders ? folders : "/") && !strpbrk(folders, "*?["))
            break;
    }
    return strlen(folders);
}

/* The second pass finds a folder that was made below while the first was on its way up. */
void pl_log_events_watch_folders(pl_log_events *events)
{
    if (!events->poller)
        return;
    for (size_t depth = watch_upwards(events), before = 0; depth > before;) {
        before = depth;
        depth = watch_upwards(events);
    }
}

/* By its descriptor, as its name may be another file's by now. */
int pl_log_events_watch_file(pl_log_events *events, int fd)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return watch(events, path, IN_MODIFY | IN_MOVE_SELF | IN_ATTRIB);
}

void pl_log_events_forget(pl_log_events *events, int watch_number)
{
    if (watch_number >= 0)
        inotify_rm_watch(events->fd, watch_number);
}
