/* A fuzz target is a file NAME_fuzz.c that defines the first two functions below. It is linked with
 * libfuzzer.c to search for faults, or with replay.c to be an ordinary test. */
#ifndef PL_TESTS_FUZZ_H
#define PL_TESTS_FUZZ_H

#include <stdbool.h>
#include <stddef.h>

#include "base/buffer.h"
#include "schema/schema.h"

/* Runs once: sets up, and calls fuzz_seed for each input to start from. */
void fuzz_start(void);

/* Aborts if a property does not hold. Returns whether the input was accepted as sound, which every
 * seed must be. `bytes` is aligned as by malloc, and has nothing after it. */
bool fuzz_one(const char *bytes, size_t length);

/* Takes the buffer's contents and leaves it empty. */
void fuzz_seed(pl_buffer *input);

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

/* For the two drivers: makes a private runtime directory and repository, and calls fuzz_start.
 * Returns the seeds. */
const pl_buffer *fuzz_prepare(size_t *seed_count);

bool fuzz_same_bytes(const pl_buffer *a, const pl_buffer *b);

/* pl_glob_match written the slow and obvious way, for valid UTF-8. */
bool fuzz_glob(const char *pattern, const char *text);

/* The schema survives being installed, and its Prometheus names are valid and distinct. */
void fuzz_check_schema(const pl_schema *schema);

#endif
