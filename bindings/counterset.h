/* The Lua type of a counter set. A state has one for each set that it opens, and keeps it. */
#ifndef PL_BINDINGS_COUNTERSET_H
#define PL_BINDINGS_COUNTERSET_H

#include "bindings/keys.h"

typedef struct pl_lua_set {
    pl_keys keys;
    pl_view *view;
    pl_live_set *live; /* these two are the view's, one load nearer */
    pl_ledger *ledger;

    /* Registry references. */
    int handles;  /* a table from names to instance handles, weak in its values */
    int bindings; /* a table from instance handles to the tables bound to them */
} pl_lua_set;

/* Pushes the state's table of open sets, by view as a light userdata. */
void pl_lua_sets_push(lua_State *L);

#endif
