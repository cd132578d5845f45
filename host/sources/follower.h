/* Between source.c, which decides who follows what, and follower.c, which calls the handlers. */
#ifndef PL_SOURCES_FOLLOWER_H
#define PL_SOURCES_FOLLOWER_H

#include "sources/source.h"

struct pl_follower {
    pl_resource resource; /* of the version */
    pl_list link;         /* among the source's followers */
    pl_version *version;
    pl_source *source; /* NULL once it has left */
    pl_handler handler;
    int reference;
    pl_timer timer;
    uint64_t lag;    /* its share of the script's lag */
    bool late;       /* the top level did not make it, so its successor may be late too */
    bool delivering; /* the handler is running or waiting */
    bool drained;    /* the last batch found the source empty */
};

/* Gives a follower the source of an earlier version, or a new one. */
int pl_source_join(pl_follower *follower, const pl_source_kind *kind, const char *key,
                   bool from_start, pl_error *err);

/* Takes the follower off its source, which closes unless a successor has it or may yet come. */
void pl_source_leave(pl_follower *follower);

/* The follower that records go to now, or NULL. */
pl_follower *pl_source_follower(const pl_source *source);

#endif
