/* Runs a target on its seeds, and on each file named: no search, and no need for clang. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "fuzz.h"

/* A copy of the exact size, so that a sanitizer sees a read past the end. */
static bool replay(const pl_buffer *input)
{
    char *copy = malloc(input->length ? input->length : 1);
    REQUIRE(copy);
    if (input->length)
        memcpy(copy, input->data, input->length);
    bool accepted = fuzz_one(copy, input->length);
    free(copy);
    return accepted;
}

int main(int argc, char **argv)
{
    size_t seed_count;
    const pl_buffer *seeds = fuzz_prepare(&seed_count);
    REQUIRE(seed_count > 0);
    for (size_t i = 0; i < seed_count; i++) {
        fprintf(stderr, "seed %zu\n", i);
        REQUIRE(replay(&seeds[i]));
    }
    for (int i = 1; i < argc; i++) {
        pl_buffer input = {0};
        fprintf(stderr, "%s\n", argv[i]);
        REQUIRE(pl_file_read(argv[i], 1 << 20, &input, NULL) == 0);
        replay(&input);
        pl_buffer_free(&input);
    }
    return 0;
}
