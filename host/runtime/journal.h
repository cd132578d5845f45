/* Undoes what a new version's top level did to instances, if its reload fails. It keeps only what
 * was touched, so a reload's cost does not depend on how many instances there are. */
#ifndef PL_RUNTIME_JOURNAL_H
#define PL_RUNTIME_JOURNAL_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/hash.h"
#include "runtime/live_set.h"

/* Start from `{0}`, and set `recording` to begin. */
typedef struct pl_journal {
    bool recording;
    struct pl_journal_entry *newest;
    pl_hash covered; /* the records that need no further copy */
    pl_arena arena;
} pl_journal;

/* These three work whether or not the journal is recording. Without memory they change nothing,
 * and return NULL or -ENOMEM. */
pl_record *pl_journal_create(pl_journal *journal, pl_live_set *set, const char *name, size_t length,
                             uint32_t id);
int pl_journal_before_write(pl_journal *journal, pl_live_set *set, pl_record *record);
int pl_journal_delete(pl_journal *journal, pl_live_set *set, pl_record *record);

/* Each ends the recording, and cannot fail. */
void pl_journal_commit(pl_journal *journal);
void pl_journal_undo(pl_journal *journal);

#endif
