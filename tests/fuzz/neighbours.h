/* Stands in for the runtime directory and its sockets, so that a consumer never waits. It finds the
 * sample provider, and a second one for as long as that has something left to say. */
#ifndef PL_TESTS_FUZZ_NEIGHBOURS_H
#define PL_TESTS_FUZZ_NEIGHBOURS_H

#include <stddef.h>

enum {
    NEIGHBOUR_SAMPLE_PID = 1
};

/* The second provider says these bytes (borrowed), whatever it is asked, and then leaves. */
void neighbours_script(const char *bytes, size_t length);

#endif
