#include "sources/log_file.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/utf.h"

enum {
    READ_SIZE = 64 << 10
};

pl_log_file *pl_log_file_new(const char *path, const struct stat *status, bool from_start)
{
    size_t size = strlen(path) + 1;
    pl_log_file *file = calloc(1, sizeof *file + size);
    if (!file)
        return NULL;
    file->fd = file->watch = -1;
    file->device = status->st_dev;
    file->inode = status->st_ino;
    file->size = (uint64_t)status->st_size;
    file->offset = from_start ? 0 : file->size;
    memcpy(file->path, path, size);
    return file;
}

void pl_log_file_free(pl_log_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    pl_lines_free(&file->lines);
    free(file);
}

/* Takes the bytes just before `end`. */
static void take_sample(int fd, uint64_t end, pl_log_sample *sample)
{
    size_t size = end < sizeof sample->bytes ? (size_t)end : sizeof sample->bytes;
    ssize_t got = pread(fd, sample->bytes, size, (off_t)(end - size));
    sample->size = got == (ssize_t)size ? size : 0;
}

static void take_head(const pl_log_file *file, uint64_t known, pl_log_sample *head)
{
    take_sample(file->fd, known < sizeof head->bytes ? known : sizeof head->bytes, head);
}

/* Where it gives up, the line is too long already and will be skipped. */
static uint64_t start_of_line(int fd, uint64_t end)
{
    char piece[4096];
    uint64_t at = end;
    while (at > 0 && end - at <= PL_LONGEST_LINE) {
        size_t size = at < sizeof piece ? (size_t)at : sizeof piece;
        at -= size;
        if (pread(fd, piece, size, (off_t)at) != (ssize_t)size)
            return 0; /* it has been truncated */
        const char *newline = memrchr(piece, '\n', size);
        if (newline)
            return at + (uint64_t)(newline - piece) + 1;
    }
    return at;
}

int pl_log_file_open(pl_log_file *file, const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return -errno;
    struct stat status;
    if (fstat(fd, &status) < 0 || status.st_dev != file->device || status.st_ino != file->inode) {
        close(fd);
        return -ENOENT; /* rotated this very moment */
    }
    file->fd = fd;
    file->began = status.st_mtim;
    file->offset = start_of_line(fd, file->offset);
    take_head(file, file->offset, &file->head);
    take_sample(fd, file->offset, &file->behind);
    return 0;
}

bool pl_log_file_check(pl_log_file *file)
{
    struct stat status;
    if (file->fd < 0)
        return false;
    if (fstat(file->fd, &status) < 0) {
        file->deleted = true;
        return false;
    }
    bool changed = (uint64_t)status.st_size != file->size ||
                   status.st_mtim.tv_sec != file->modified.tv_sec ||
                   status.st_mtim.tv_nsec != file->modified.tv_nsec;
    file->size = (uint64_t)status.st_size;
    file->modified = status.st_mtim;
    file->deleted = status.st_nlink == 0;
    file->unread |= changed || file->size != file->offset;
    return changed;
}

bool pl_log_file_present_name(const pl_log_file *file, char *name, size_t size)
{
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", file->fd);
    ssize_t length = readlink(link, name, size - 1);
    name[length < 0 ? 0 : length] = '\0';
    return length > 0;
}

static void advance(pl_log_file *file, const char *bytes, size_t overlap, size_t size)
{
    pl_log_sample *behind = &file->behind;
    behind->size = size < sizeof behind->bytes ? size : sizeof behind->bytes;
    memcpy(behind->bytes, bytes + size - behind->size, behind->size);
    file->offset += size - overlap;
    if (file->size < file->offset)
        file->size = file->offset;
    if (file->head.size < sizeof file->head.bytes && size > overlap)
        take_head(file, file->offset, &file->head);
}

/* Each read overlaps the last one. If the overlap differs, these are no longer the same contents.
 */
int pl_log_file_read(pl_log_file *file)
{
    char piece[READ_SIZE];
    size_t overlap = file->behind.size;
    ssize_t got = pread(file->fd, piece, sizeof piece, (off_t)(file->offset - overlap));
    if (got < 0)
        return -errno;
    size_t size = (size_t)got;
    if (size < overlap || memcmp(piece, file->behind.bytes, overlap) != 0)
        return -ERANGE;
    size_t first = file->offset == 0 ? pl_utf8_mark_size(piece, size) : overlap;
    while (file->in_hole && first < size && piece[first] == '\0')
        first++;
    file->in_hole &= first == size;
    pl_buffer_append(&file->lines.bytes, piece + first, size - first);
    if (file->lines.bytes.failed) {
        file->lines.bytes.failed = false;
        return -ENOMEM;
    }
    advance(file, piece, overlap, size);
    file->unread = size == sizeof piece;
    return 0;
}

static bool holds_sample(int fd, uint64_t end, const pl_log_sample *sample)
{
    pl_log_sample found;
    take_sample(fd, end, &found);
    return found.size >= sample->size &&
           memcmp(found.bytes + found.size - sample->size, sample->bytes, sample->size) == 0;
}

bool pl_log_file_is_rewritten(const pl_log_file *file)
{
    return !holds_sample(file->fd, file->offset, &file->behind);
}

void pl_log_file_rewind(pl_log_file *file)
{
    pl_lines_free(&file->lines);
    file->offset = file->head.size = file->behind.size = 0;
    file->in_hole = file->unread = true;
    pl_log_file_check(file);
    file->began = file->modified;
}

bool pl_log_file_copies(const pl_log_file *file, const pl_log_file *original)
{
    size_t length = strlen(original->path);
    if (strncmp(file->path, original->path, length) != 0 || !file->path[length] ||
        !strchr(".-_", file->path[length]))
        return false;
    pl_log_sample head;
    take_head(file, file->size < original->head.size ? file->size : original->head.size, &head);
    return head.size > 0 && memcmp(head.bytes, original->head.bytes, head.size) == 0;
}

void pl_log_file_hand_over(pl_log_file *original, pl_log_file *copy)
{
    pl_log_file_check(copy);
    copy->offset = original->offset < copy->size ? original->offset : copy->size;
    take_sample(copy->fd, copy->offset, &copy->behind);
    if (copy->offset != original->offset)
        return;
    pl_lines_free(&copy->lines);
    copy->lines = original->lines;
    original->lines = (pl_lines){0};
}

static bool is_later(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/* An older copy of a log whose lines are all alike would pass every test but that of its time. */
static pl_log_file *open_if_continuation(const pl_log_file *original, const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
        (uint64_t)status.st_size <= original->offset || !is_later(status.st_mtim, original->began))
        return NULL;
    pl_log_file *copy = pl_log_file_new(original->path, &status, true);
    if (!copy)
        return NULL;
    if (pl_log_file_open(copy, path) == 0 &&
        holds_sample(copy->fd, original->head.size, &original->head) &&
        holds_sample(copy->fd, original->offset, &original->behind))
        return copy;
    pl_log_file_free(copy);
    return NULL;
}

pl_log_file *pl_log_file_open_copy(const pl_log_file *original)
{
    pl_buffer pattern = {0};
    for (const char *at = original->path; *at; at++) {
        if (strchr("*?[\\", *at))
            pl_buffer_append_char(&pattern, '\\');
        pl_buffer_append_char(&pattern, *at);
    }
    pl_buffer_append_text(&pattern, "[._-]*");
    const char *text = pl_buffer_text(&pattern);
    pl_log_file *copy = NULL;
    glob_t found = {0};
    if (!pattern.failed && glob(text, 0, NULL, &found) == 0) {
        for (size_t i = 0; !copy && i < found.gl_pathc; i++)
            copy = open_if_continuation(original, found.gl_pathv[i]);
    }
    globfree(&found);
    pl_buffer_free(&pattern);
    return copy;
}
