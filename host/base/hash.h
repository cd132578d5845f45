/* An intrusive hash table: items embed a pl_hash_link, and callers compare their own keys.
 * Start from `pl_hash table = {0}`. */
#ifndef PL_BASE_HASH_H
#define PL_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

typedef struct pl_hash_link {
    struct pl_hash_link *next;
    uint32_t hash;
} pl_hash_link;

typedef struct pl_hash {
    pl_hash_link **buckets;
    pl_hash_link *only_bucket; /* serves until `buckets` can be allocated */
    size_t mask;
    size_t count;
} pl_hash;

/* Hashes are seeded anew in each process, since keys may come from the network. */
uint32_t pl_hash_bytes(const void *bytes, size_t length, uint32_t salt);

/* For the kernel module, before it hashes anything. A process is seeded as it starts. */
void pl_hash_seed(const void *random, size_t length);

/* As pl_hash_bytes, without regard to ASCII case. */
uint32_t pl_hash_folded(const char *text, size_t length);

/* The same in every process and release: for telling contents apart, not for tables. */
uint64_t pl_hash_stable(const void *bytes, size_t length);

/* Cannot fail: without memory to grow, the table only gets slower. */
void pl_hash_insert(pl_hash *table, pl_hash_link *link, uint32_t hash);
void pl_hash_remove(pl_hash *table, pl_hash_link *link);

/* The links with this hash, one after another, then NULL. */
pl_hash_link *pl_hash_first(const pl_hash *table, uint32_t hash);
pl_hash_link *pl_hash_next(const pl_hash_link *link);

/* Frees the buckets, not the items. Leaves the table empty and usable. */
void pl_hash_free(pl_hash *table);

#endif
