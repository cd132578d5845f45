/* A source is a stream of records (the lines of some logs, the datagrams of a socket) that the host
 * owns, so that it outlives reloads. A follower hands them to one version's handler.
 *
 * During a reload a source has two followers, the old version's and the new one's. One of them is
 * gone before the loop takes another turn, so every record goes to exactly one. */
#ifndef PL_SOURCES_SOURCE_H
#define PL_SOURCES_SOURCE_H

#include "runtime/script.h"
#include "runtime/task.h"

typedef struct pl_source pl_source;
typedef struct pl_follower pl_follower;

/* What it points to lasts until the source is next asked for anything. */
typedef struct pl_source_record {
    const char *bytes;
    size_t size;
    const char *path; /* of a line; NULL for a datagram */
} pl_source_record;

typedef enum pl_take {
    PL_TAKE_RECORD,
    PL_TAKE_AGAIN,   /* it did a bounded piece of work, and there may be more */
    PL_TAKE_NOTHING, /* until it calls pl_source_announce */
} pl_take;

typedef struct pl_source_kind {
    /* Allocates and opens a source. `key` outlives it. The caller fills in the pl_source. */
    int (*open)(pl_host *host, const char *key, bool from_start, pl_source **out, pl_error *err);
    void (*close)(pl_source *source);
    pl_take (*take)(pl_source *source, pl_source_record *out);
    uint64_t (*lag)(const pl_source *source); /* bytes that have arrived and are not yet taken */
    pl_stat taken_stat, dropped_stat;
    bool exclusive; /* a host can have only one for a key */
} pl_source_kind;

struct pl_source {
    pl_resource resource;
    const pl_source_kind *kind;
    pl_host *host;
    uint64_t dropped; /* the source adds to this, and the follower takes from it */
    char *key;
    char *script; /* the file name of the one that opened it or last left it */
    pl_list followers;
    pl_timer linger;
};

/* For the kinds: there may be records, or the lag or the drops have changed. Runs no Lua. */
void pl_source_announce(pl_source *source);

/* The source that a host resource is, or NULL. */
pl_source *pl_source_of(pl_resource *resource);

/* For script tests: runs at once the batch that is due, if any, and returns whether there was one.
 * The handler may close any source. */
bool pl_source_step(pl_source *source);

/* Pushes a follower, as a userdata without a metatable, that calls the function at `handler` for
 * each record. It takes over the source that an earlier version had under this key, or opens one.
 * It follows until it is cancelled or its version ends. May raise, as well as fail. */
int pl_follower_push(lua_State *L, int handler, const pl_source_kind *kind, const char *key,
                     bool from_start, pl_error *err);

/* Harmless when repeated. */
void pl_follower_cancel(pl_follower *follower);

#endif
