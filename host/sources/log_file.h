/* One file of a tail, known by its inode whatever it is called, and the place reached in it. */
#ifndef PL_SOURCES_LOG_FILE_H
#define PL_SOURCES_LOG_FILE_H

#include <sys/stat.h>

#include "base/list.h"
#include "sources/lines.h"

/* A few bytes by which to know a file again. */
typedef struct pl_log_sample {
    size_t size;
    char bytes[256];
} pl_log_sample;

typedef struct pl_log_file {
    int fd; /* -1 while it cannot be opened */
    dev_t device;
    ino_t inode;
    uint64_t size, offset;
    struct timespec modified;
    struct timespec began; /* `modified` when it was opened, or last started over */
    bool deleted;
    bool unread;  /* it has changed since a read last found its end */
    bool in_hole; /* after a truncation: a writer without O_APPEND leaves NULs up to its place */
    pl_log_sample head, behind; /* its first bytes, and those just before `offset` */
    pl_lines lines;

    /* The tail's own. */
    pl_list link;
    int watch;
    bool named;   /* the glob finds it */
    bool is_new;  /* it appeared or was truncated while the tail ran, and has not been read since */
    bool is_copy; /* of another file, made to rotate that one */
    bool is_remnant; /* a copy that the glob does not find, open only for its unread lines */
    uint64_t last_active;
    char path[]; /* the name that it was first found under */
} pl_log_file;

/* Not yet open; it will be read from its start or from its present end. NULL without memory. */
pl_log_file *pl_log_file_new(const char *path, const struct stat *status, bool from_start);
void pl_log_file_free(pl_log_file *file);

/* Opens it under its present name, and backs up to the start of a half-written line. */
int pl_log_file_open(pl_log_file *file, const char *path);

/* Updates `size` and `deleted`, and sets `unread` and returns true if it has changed. */
bool pl_log_file_check(pl_log_file *file);

/* Asks the system what it is called by now. Returns false if that cannot be known. */
bool pl_log_file_present_name(const pl_log_file *file, char *name, size_t size);

/* Appends the next piece to `lines`, and clears `unread` at the end. Gives -ERANGE, and reads
 * nothing, if the file has been truncated, even if it has grown again since. */
int pl_log_file_read(pl_log_file *file);

/* Whether the next read would give -ERANGE. */
bool pl_log_file_is_rewritten(const pl_log_file *file);

/* Starts again from the top, with no line begun. */
void pl_log_file_rewind(pl_log_file *file);

/* Whether `file` is named as a rotated `original` would be, and starts as that did. */
bool pl_log_file_copies(const pl_log_file *file, const pl_log_file *original);

/* Opens a file beside a truncated `original` that is such a copy and goes on past the place
 * reached, or returns NULL. It has the original's `path`. */
pl_log_file *pl_log_file_open_copy(const pl_log_file *original);

/* Makes `copy` go on from the place reached in `original`, with the line begun there. */
void pl_log_file_hand_over(pl_log_file *original, pl_log_file *copy);

#endif
