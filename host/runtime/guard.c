#include "runtime/guard.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"

#define INTERRUPT_SIGNAL (SIGRTMIN + 7)
#define NEVER UINT64_MAX

#define SLOW_AFTER PL_TICKS_PER_SECOND        /* consumers begin to see stale values */
#define STUCK_AFTER (PL_TICKS_PER_SECOND / 2) /* past the limit, and the hook has not ended it */
#define LOCATE_TIME (PL_TICKS_PER_SECOND / 10)
#define GRACE_ON_STOP PL_TICKS_PER_SECOND       /* for the run that was under way */
#define LIMIT_ON_STOP (5 * PL_TICKS_PER_SECOND) /* for later ones, such as unload, if no other */

enum {
    LOCATE_IDLE,
    LOCATE_ASKED,
    LOCATE_FOUND,
};

void pl_place_set(pl_place *place, const char *file, int line)
{
    size_t room = line > 0 ? LUA_IDSIZE : sizeof place->text - 1;
    size_t length = strlen(file);
    size_t kept = length < room ? length : room;
    memcpy(place->text, file + length - kept, kept + 1);
    if (line > 0)
        snprintf(place->text + kept, sizeof place->text - kept, ":%d", line);
}

void pl_guard_explain(const pl_guard *guard, pl_error *err)
{
    const char *place = *guard->expired_at.text ? guard->expired_at.text : guard->handler;
    if (guard->stop_asked_at)
        pl_error_set(err, "%s: time limit: still running when the host had to stop", place);
    else
        pl_error_set(err, "%s: time limit: ran for more than %g s without a pause", place,
                     (double)guard->limit / (double)PL_TICKS_PER_SECOND);
}

static void hook(lua_State *L, lua_Debug *where);

/* With calls and returns, an observer can tell time in a C function from time in its caller. */
static void arm(lua_State *thread)
{
    lua_sethook(thread, hook, LUA_MASKCOUNT | LUA_MASKCALL | LUA_MASKRET, 1);
}

/* Look for reasons to arm it after this, not before, or a signal in between would be lost. */
static void disarm(const pl_guard *guard, lua_State *thread)
{
    int mask = guard->observer ? guard->observer->hook_mask : 0;
    if (lua_gethookmask(thread) != mask)
        lua_sethook(thread, hook, mask, 0);
}

/* Past the limit it stays armed and keeps raising, so that pcall cannot swallow the error. */
static void hook(lua_State *L, lua_Debug *where)
{
    pl_guard *guard = pl_guard_of(L);
    disarm(guard, L);
    if (guard->observer)
        guard->observer->hook(guard->observer, L, where);
    if (!pl_guard_expired(guard))
        return;
    arm(L);
    if (where->event != LUA_HOOKCOUNT)
        return;
    if (!*guard->expired_at.text && lua_getinfo(L, "Sl", where))
        pl_place_set(&guard->expired_at, where->short_src, where->currentline);
    pl_error err;
    pl_guard_explain(guard, &err);
    lua_pushstring(L, err.message);
    lua_error(L);
}

bool pl_guard_interrupt(const pl_guard *guard)
{
    pl_guard_frame *innermost = guard->innermost;
    for (pl_guard_frame *frame = innermost; frame; frame = frame->outer)
        arm(frame->thread);
    return innermost != NULL;
}

/* Only reads. The hook has not fired for a long time, so the Lua stack is standing still. */
static void locate(pl_guard *guard, lua_State *thread)
{
    if (!lua_getstack(thread, 0, &guard->stuck_call))
        return;
    lua_getinfo(thread, "n", &guard->stuck_call);
    lua_Debug *caller = &guard->stuck_caller;
    for (int level = 0; lua_getstack(thread, level, caller); level++) {
        if (lua_getinfo(thread, "Sl", caller) && caller->currentline > 0) {
            guard->locating = LOCATE_FOUND;
            return;
        }
    }
}

static void on_interrupt(int number, siginfo_t *info, void *unused)
{
    (void)number;
    (void)unused;
    if (info->si_code != SI_QUEUE || info->si_pid != getpid())
        return;
    pl_guard *guard = info->si_value.sival_ptr;
    if (pl_guard_expired(guard) && pl_guard_interrupt(guard) && guard->locating == LOCATE_ASKED)
        locate(guard, guard->innermost->thread);
}

/* How far the watchdog has got with one run. */
typedef struct vigil {
    uint64_t run;
    enum {
        WATCHING,
        INTERRUPTED,
        LOCATING,
        REPORTED
    } stage;
    bool called_slow;
    uint64_t stage_began;
    pl_error complaint; /* logged once the lock is released */
    pl_log_limit complaints;
} vigil;

static uint64_t deadline_of(const pl_guard *guard)
{
    uint64_t own = guard->limit ? guard->entered + guard->limit : NEVER;
    uint64_t asked = guard->stop_asked_at;
    if (!asked || (guard->limit && guard->entered >= asked))
        return own;
    uint64_t hurried =
        guard->entered < asked ? asked + GRACE_ON_STOP : guard->entered + LIMIT_ON_STOP;
    return hurried < own ? hurried : own;
}

static void report_stuck(pl_guard *guard, vigil *watch)
{
    const char *name = guard->stuck_call.name;
    if (guard->locating == LOCATE_FOUND)
        pl_error_set(&watch->complaint,
                     "%s: %s:%d: stuck in the call to %s, which cannot be interrupted",
                     guard->script, guard->stuck_caller.short_src, guard->stuck_caller.currentline,
                     name ? name : "C");
    else
        pl_error_set(&watch->complaint, "%s: %s: stuck in a call that cannot be interrupted",
                     guard->script, guard->handler);
}

static uint64_t next_stage_at(const pl_guard *guard, const vigil *watch)
{
    switch (watch->stage) {
    case WATCHING:
        return deadline_of(guard);
    case INTERRUPTED:
        return watch->stage_began + STUCK_AFTER;
    case LOCATING:
        return watch->stage_began + LOCATE_TIME;
    default:
        return NEVER;
    }
}

static void enter_next_stage(pl_guard *guard, vigil *watch, uint64_t now)
{
    watch->stage++;
    watch->stage_began = now;
    if (watch->stage == REPORTED) {
        report_stuck(guard, watch);
        return;
    }
    guard->locating = watch->stage == LOCATING ? LOCATE_ASKED : LOCATE_IDLE;
    guard->expired_run = watch->run;
    pthread_sigqueue(guard->lua_thread, INTERRUPT_SIGNAL, (union sigval){.sival_ptr = guard});
}

/* Does what is due for the current run, and returns when to look again. Holds the lock. */
static uint64_t inspect(pl_guard *guard, vigil *watch)
{
    if (watch->run != guard->run)
        *watch = (vigil){.run = guard->run, .complaints = watch->complaints};
    uint64_t now = pl_clock_now();
    if (now >= next_stage_at(guard, watch))
        enter_next_stage(guard, watch, now);
    uint64_t next = next_stage_at(guard, watch);
    if (watch->called_slow || watch->stage != WATCHING)
        return next;
    uint64_t slow_at = guard->entered + SLOW_AFTER;
    if (now < slow_at)
        return slow_at < next ? slow_at : next;
    watch->called_slow = true;
    if (pl_log_limit_allows(&watch->complaints))
        pl_error_set(&watch->complaint,
                     "%s: %s: busy or stuck for over 1 s; meanwhile consumers get stale values",
                     guard->script, guard->handler);
    return next;
}

/* While it is parked, the next run wakes it; otherwise it is due to look within a second anyway. */
static void *watch_over(void *argument)
{
    pl_guard *guard = argument;
    vigil watch = {.complaints = {.burst = 5, .interval = 60 * PL_TICKS_PER_SECOND}};
    for (;;) {
        pthread_mutex_lock(&guard->lock);
        bool quitting = guard->quitting;
        uint64_t next = guard->entered ? inspect(guard, &watch) : NEVER;
        bool hopeless = guard->entered && watch.stage == REPORTED && guard->stop_asked_at;
        guard->parked = next == NEVER || next > pl_clock_now() + SLOW_AFTER;
        pthread_mutex_unlock(&guard->lock);
        if (quitting)
            return NULL;
        if (*watch.complaint.message)
            pl_log(watch.stage == REPORTED ? PL_LOG_ERROR : PL_LOG_WARN, "%s",
                   watch.complaint.message);
        *watch.complaint.message = '\0';
        if (hopeless && guard->give_up)
            guard->give_up(guard->context);
        struct pollfd wake = {.fd = guard->wake_fd, .events = POLLIN};
        eventfd_t ignored;
        if (poll(&wake, 1, next == NEVER ? -1 : pl_clock_milliseconds_until(next)) > 0)
            eventfd_read(guard->wake_fd, &ignored);
    }
}

int pl_guard_start(pl_guard *guard, pl_error *err)
{
    /* Without SA_RESTART, so that the signal also ends a blocked io.read. */
    struct sigaction action = {.sa_sigaction = on_interrupt, .sa_flags = SA_SIGINFO};
    sigaction(INTERRUPT_SIGNAL, &action, NULL);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, INTERRUPT_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);

    guard->run = 1;
    guard->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int rc = guard->wake_fd < 0 ? -errno : 0;
    pthread_mutex_init(&guard->lock, NULL);
    if (rc == 0)
        rc = pl_thread_start(&guard->watchdog, "perflua-guard", watch_over, guard);
    if (rc == 0)
        return 0;
    if (guard->wake_fd >= 0)
        close(guard->wake_fd);
    return pl_fail_system(err, rc, "cannot start the watchdog");
}

void pl_guard_stop(pl_guard *guard)
{
    pthread_mutex_lock(&guard->lock);
    guard->quitting = true;
    pthread_mutex_unlock(&guard->lock);
    eventfd_write(guard->wake_fd, 1);
    pthread_join(guard->watchdog, NULL);
    close(guard->wake_fd);
    pthread_mutex_destroy(&guard->lock);
}

void pl_guard_hurry(pl_guard *guard)
{
    uint64_t not_yet = 0;
    atomic_compare_exchange_strong(&guard->stop_asked_at, &not_yet, pl_clock_now());
    eventfd_write(guard->wake_fd, 1);
}

void pl_guard_enter(pl_guard *guard, const char *script, const char *handler)
{
    if (guard->depth++)
        return;
    *guard->expired_at.text = '\0';
    pthread_mutex_lock(&guard->lock);
    guard->lua_thread = pthread_self();
    guard->entered = pl_clock_now();
    guard->script = script;
    guard->handler = handler;
    bool parked = guard->parked;
    guard->parked = false;
    pthread_mutex_unlock(&guard->lock);
    if (parked)
        eventfd_write(guard->wake_fd, 1);
}

void pl_guard_leave(pl_guard *guard)
{
    if (--guard->depth)
        return;
    pthread_mutex_lock(&guard->lock);
    guard->entered = 0;
    guard->run++;
    pthread_mutex_unlock(&guard->lock);
}

void pl_guard_push(pl_guard *guard, pl_guard_frame *frame, lua_State *thread)
{
    *frame = (pl_guard_frame){thread, guard->innermost};
    guard->innermost = frame;
    if (pl_guard_expired(guard))
        arm(thread);
}

void pl_guard_pop(pl_guard *guard, const pl_guard_frame *frame)
{
    guard->innermost = frame->outer;
}

static inline void begin_thread(pl_guard *guard, pl_guard_frame *frame, lua_State *thread,
                                bool closing)
{
    pl_observer *observer = guard->observer;
    if (observer && observer->hook_mask) {
        observer->thread_begins(observer, thread, closing);
        disarm(guard, thread);
    }
    pl_guard_push(guard, frame, thread);
    if (observer && observer->hook_due)
        arm(thread);
}

static void end_thread(pl_guard *guard, const pl_guard_frame *frame, int status)
{
    pl_guard_pop(guard, frame);
    if (guard->observer && guard->observer->hook_mask)
        guard->observer->thread_ends(guard->observer, frame->thread, status);
}

int pl_guard_resume(pl_guard *guard, lua_State *thread, lua_State *from, int arguments,
                    int *results)
{
    pl_guard_frame frame;
    begin_thread(guard, &frame, thread, false);
    int status = lua_resume(thread, from, arguments, results);
    end_thread(guard, &frame, status);
    if (status > LUA_YIELD && lua_status(thread) > LUA_YIELD && pl_guard_expired(guard))
        pl_thread_marks_of(thread)->cut_off = true;
    return status;
}

int pl_guard_close_thread(pl_guard *guard, lua_State *thread)
{
    if (pl_thread_marks_of(thread)->cut_off)
        return LUA_OK;
    pl_guard_frame frame;
    begin_thread(guard, &frame, thread, true);
    int status = lua_resetthread(thread);
    end_thread(guard, &frame, status);
    return status;
}
