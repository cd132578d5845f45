#include "profiler/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

/* Pids come round again, and containers that share a folder may all have the same one. */
static int create_numbered(const char *folder, const char *extension, char *path, size_t size)
{
    for (unsigned number = 1;; number++) {
        char suffix[16] = "";
        if (number > 1)
            snprintf(suffix, sizeof suffix, "-%u", number);
        int length =
            snprintf(path, size, "%s/perflua-%d%s.%s", folder, (int)getpid(), suffix, extension);
        if ((size_t)length >= size)
            return -ENAMETOOLONG;
        int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (file >= 0) {
            close(file);
            return 0;
        }
        if (errno != EEXIST)
            return -errno;
    }
}

int pl_output_create(const char *extension, char *path, size_t size, pl_error *err)
{
    const char *folder = secure_getenv("PERFLUA_PROFILER_OUTPUT");
    if (!folder || !*folder)
        folder = ".";
    char absolute[PATH_MAX];
    int rc = pl_file_make_folders(folder, 0777, NULL);
    if (rc == 0)
        rc = realpath(folder, absolute) ? create_numbered(absolute, extension, path, size) : -errno;
    if (rc < 0)
        pl_error_set_system(err, rc, "cannot write in \"%s\" (set PERFLUA_PROFILER_OUTPUT)",
                            folder);
    return rc;
}

static int fill(int file, const pl_buffer *contents, unsigned mode)
{
    for (size_t done = 0; done < contents->length;) {
        ssize_t written = write(file, contents->data + done, contents->length - done);
        if (written < 0)
            return -errno;
        done += (size_t)written;
    }
    return fchmod(file, mode) < 0 ? -errno : 0;
}

int pl_output_replace(const char *path, const pl_buffer *contents, unsigned mode, pl_error *err)
{
    if (contents->failed)
        return pl_fail(err, -ENOMEM, "cannot write %s: out of memory", path);
    char draft[PATH_MAX + 8];
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int file = mkostemp(draft, O_CLOEXEC);
    int rc = file < 0 ? -errno : fill(file, contents, mode);
    if (file >= 0 && close(file) < 0 && rc == 0)
        rc = -errno;
    if (rc == 0 && rename(draft, path) < 0)
        rc = -errno;
    if (rc < 0 && file >= 0)
        unlink(draft);
    return rc < 0 ? pl_fail_system(err, rc, "cannot write %s", path) : 0;
}
