/* What the two targets that serve requests share. */
#ifndef PL_TESTS_FUZZ_REQUESTS_H
#define PL_TESTS_FUZZ_REQUESTS_H

#include "wire/message.h"

/* Seeds for a provider whose first two sets have the keys 1 and 2. */
void requests_seed(void);

/* What a provider holds under a key. */
typedef struct served_set {
    const pl_counter_set *set; /* NULL if there is none */
    const char *const *names;
    size_t name_count;
} served_set;

typedef served_set set_finder(uint32_t key);

/* Whether the frames end in a whole DONE. */
bool requests_reply_is_whole(const pl_buffer *reply);

/* The request survives encoding, and the reply holds exactly the rows and columns that it asks
 * for. Returns whether it was served. */
bool requests_check_reply(const pl_frame *asked, const pl_buffer *reply, set_finder *find);

#endif
