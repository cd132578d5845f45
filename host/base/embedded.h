/* Files that the build compiles into the program. */
#ifndef PL_BASE_EMBEDDED_H
#define PL_BASE_EMBEDDED_H

#include <stddef.h>
#include <string.h>

/* An array of these ends with a NULL name. */
typedef struct pl_embedded {
    const char *name;
    const char *bytes; /* with a NUL after them */
    size_t size;
} pl_embedded;

/* NULL if there is no such file. */
static inline const pl_embedded *pl_embedded_find(const pl_embedded *files, const char *name)
{
    while (files->name && strcmp(files->name, name) != 0)
        files++;
    return files->name ? files : NULL;
}

#endif
