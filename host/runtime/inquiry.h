/* A consumer's request on its way through the scripts' hooks. */
#ifndef PL_RUNTIME_INQUIRY_H
#define PL_RUNTIME_INQUIRY_H

#include "runtime/hooks.h"

typedef struct pl_inquiry pl_inquiry;

typedef struct pl_question {
    pl_event event; /* PL_EVENT_ADD_COUNTER, _ENUM_INSTANCES or _COLLECT_START */
    uint32_t pid, uid;
    pl_watch watch;           /* for an add; copied */
    const pl_filter *filters; /* for the other two; borrowed until `ready` */
    uint32_t filter_count;
    bool skip_hooks;
    uint64_t deadline;

    /* Runs once, while no Lua does, when the hooks have finished or the deadline has passed, and
     * bound tables have been read. It should close the inquiry, unless that is an accepted add. */
    void (*ready)(pl_inquiry *inquiry, void *context);
    void *context;
} pl_question;

/* NULL without memory. Nothing runs before the next pl_inquiries_advance, which a timer calls. */
pl_inquiry *pl_inquiry_open(pl_host *host, const pl_question *question);

/* Lets the closing hooks run: collect_end, or remove_counter. */
void pl_inquiry_close(pl_inquiry *inquiry);

pl_host *pl_inquiry_host(const pl_inquiry *inquiry);

typedef struct pl_verdict {
    bool stale;
    uint32_t refusal; /* 0 for none */
} pl_verdict;

/* In `ready`: what the hooks made of the set with this key. A hook for every request has a say only
 * in the sets that its script opened, so one script's trouble spoils no other's values. */
pl_verdict pl_inquiry_verdict(const pl_inquiry *inquiry, uint32_t key);

/* Answers the inquiries that are ready, between running the hooks that are due before and after. */
void pl_inquiries_advance(pl_host *host);

/* Puts every open inquiry to the current generation, after a reload. The previous one's versions
 * must be retired after this, and before the next advance. */
void pl_inquiries_restart(pl_host *host);

/* Answers every inquiry now, as if its deadline had passed. */
void pl_inquiries_hurry(pl_host *host);

#endif
