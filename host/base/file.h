#ifndef PL_BASE_FILE_H
#define PL_BASE_FILE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/buffer.h"
#include "base/error.h"

/* Appends the file to *out. One larger than `limit` gives -EFBIG, before any reading where its
 * size is known. Messages start with the path. */
int pl_file_read(const char *path, size_t limit, pl_buffer *out, pl_error *err);

/* Creates `path` and its missing parents. */
int pl_file_make_folders(const char *path, unsigned mode, pl_error *err);

/* Whether both paths lead to one file that exists. */
bool pl_file_is_same(const char *path, const char *other);

/* What follows the last slash. */
const char *pl_file_base_name(const char *path);

#endif
