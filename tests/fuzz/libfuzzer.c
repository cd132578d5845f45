/* libFuzzer's entry points. The seeds are written into $PERFLUA_FUZZ_CORPUS, if that is set. */
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "fuzz.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    size_t seed_count;
    const pl_buffer *seeds = fuzz_prepare(&seed_count);
    const char *corpus = getenv("PERFLUA_FUZZ_CORPUS");
    for (size_t i = 0; corpus && i < seed_count; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/seed-%zu", corpus, i);
        FILE *file = fopen(path, "we");
        REQUIRE(file && fwrite(seeds[i].data, seeds[i].length, 1, file) == 1 && fclose(file) == 0);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    fuzz_one((const char *)bytes, length);
    return 0;
}
