/* What lodctr and unlodctr share. */
#ifndef PL_CLI_INSTALLING_H
#define PL_CLI_INSTALLING_H

#include <stdbool.h>

#include "manifest/manifest.h"

/* Reads argv[*next] as a flag with one of these letters, in either case: /m:VALUE, -m:VALUE or
 * -m VALUE. Returns the letter in lower case and steps past it, or returns 0. *value is NULL if
 * none follows. */
char pl_installing_flag(int argc, char **argv, int *next, const char *letters, const char **value);

/* Loads a manifest and prints its problems. False if one was an error. */
bool pl_installing_load(const char *path, pl_manifest *out);

/* Prints a line on standard output, with control bytes escaped. */
void pl_installing_print(const char *format, ...) PL_PRINTF(1, 2);

#endif
