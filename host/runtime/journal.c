#include "runtime/journal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef enum action {
    CREATED,
    WRITTEN,
    DELETED,
} action;

typedef struct pl_journal_entry {
    struct pl_journal_entry *older;
    pl_hash_link link;
    action action;
    pl_live_set *set;
    pl_record *record;
    pl_list *previous; /* DELETED: its place */
    pl_cell *cells;    /* WRITTEN: these four as they were */
    uint8_t *states;
    uint32_t touched, pins;
} entry;

static uint32_t hash_of(const pl_record *record)
{
    return pl_hash_bytes(&record->index, sizeof record->index, record->instance.identity.serial);
}

static bool is_covered(const pl_journal *journal, const pl_record *record)
{
    pl_hash_link *link = pl_hash_first(&journal->covered, hash_of(record));
    while (link && PL_CONTAINER(link, entry, link)->record != record)
        link = pl_hash_next(link);
    return link != NULL;
}

static void append(pl_journal *journal, entry *added, action what, pl_live_set *set,
                   pl_record *record)
{
    added->action = what;
    added->set = set;
    added->record = record;
    added->older = journal->newest;
    journal->newest = added;
    if (what != DELETED)
        pl_hash_insert(&journal->covered, &added->link, hash_of(record));
}

pl_record *pl_journal_create(pl_journal *journal, pl_live_set *set, const char *name, size_t length,
                             uint32_t id)
{
    if (!journal->recording)
        return pl_record_create(set, name, length, id);
    entry *added = pl_arena_array(&journal->arena, 1, sizeof *added);
    pl_record *record = added ? pl_record_create(set, name, length, id) : NULL;
    if (record)
        append(journal, added, CREATED, set, record);
    return record;
}

static bool copy_cells(const pl_live_set *set, const pl_cell *from, pl_cell *to)
{
    for (uint32_t slot = 0; slot < set->slot_count; slot++) {
        to[slot] = from[slot];
        if (!set->holds_text[slot] || !from[slot].text)
            continue;
        to[slot].text = strdup(from[slot].text);
        if (!to[slot].text) {
            pl_cells_free_texts(set, to);
            return false;
        }
    }
    return true;
}

int pl_journal_before_write(pl_journal *journal, pl_live_set *set, pl_record *record)
{
    if (!journal->recording || is_covered(journal, record))
        return 0;
    entry *added = pl_arena_array(&journal->arena, 1, sizeof *added);
    pl_cell *cells = pl_arena_array(&journal->arena, set->slot_count, sizeof *cells);
    uint8_t *states = pl_arena_array(&journal->arena, set->slot_count, 1);
    if (!added || !cells || !states || !copy_cells(set, record->cells, cells))
        return -ENOMEM;
    if (record->states)
        memcpy(states, record->states, set->slot_count);
    *added =
        (entry){.cells = cells, .states = states, .touched = record->touched, .pins = record->pins};
    append(journal, added, WRITTEN, set, record);
    return 0;
}

int pl_journal_delete(pl_journal *journal, pl_live_set *set, pl_record *record)
{
    if (!journal->recording) {
        pl_record_detach(set, record);
        pl_record_free(set, record);
        return 0;
    }
    entry *added = pl_arena_array(&journal->arena, 1, sizeof *added);
    if (!added)
        return -ENOMEM;
    added->previous = record->instance.order.previous;
    append(journal, added, DELETED, set, record);
    pl_record_detach(set, record);
    return 0;
}

static void forget(pl_journal *journal)
{
    pl_hash_free(&journal->covered);
    pl_arena_free(&journal->arena);
    *journal = (pl_journal){0};
}

void pl_journal_commit(pl_journal *journal)
{
    for (entry *each = journal->newest; each; each = each->older) {
        if (each->action == WRITTEN)
            pl_cells_free_texts(each->set, each->cells);
        else if (each->action == DELETED)
            pl_record_free(each->set, each->record);
    }
    forget(journal);
}

static void restore_values(const entry *saved)
{
    pl_record *record = saved->record;
    pl_cells_free_texts(saved->set, record->cells);
    memcpy(record->cells, saved->cells, saved->set->slot_count * sizeof *record->cells);
    if (record->states)
        memcpy(record->states, saved->states, saved->set->slot_count);
    record->touched = saved->touched;
    record->pins = saved->pins;
}

void pl_journal_undo(pl_journal *journal)
{
    for (entry *each = journal->newest; each; each = each->older) {
        if (each->action == WRITTEN) {
            restore_values(each);
        } else if (each->action == DELETED) {
            pl_record_attach(each->set, each->record, each->previous);
        } else {
            pl_record_detach(each->set, each->record);
            pl_record_free(each->set, each->record);
        }
    }
    forget(journal);
}
