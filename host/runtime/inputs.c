#include "runtime/inputs.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "base/utf.h"
#include "manifest/manifest.h"

void pl_inputs_free(pl_inputs *inputs)
{
    pl_arena_free(&inputs->arena);
    inputs->first = NULL;
}

bool pl_inputs_is_script(const char *path)
{
    return pl_text_ends_with(path, ".lua");
}

bool pl_inputs_is_hosted(const char *name)
{
    if (*name == '.' || pl_text_ends_with(name, "_test.lua"))
        return false;
    return pl_inputs_is_script(name) || pl_text_ends_with(name, ".man") ||
           pl_text_ends_with(name, ".xml");
}

static const pl_input *find(const pl_inputs *inputs, const char *path)
{
    const pl_input *input = inputs ? inputs->first : NULL;
    while (input && strcmp(input->path, path) != 0)
        input = input->next;
    return input;
}

bool pl_inputs_agree(const pl_inputs *inputs, const pl_inputs *others, const char *path)
{
    const pl_input *input = find(inputs, path);
    const pl_input *other = find(others, path);
    return input && other && input->hash == other->hash;
}

/* The first reading stands: if a second differs, the file changed, and a reload is due. */
static int note(pl_inputs *inputs, const pl_input *seen, pl_error *err)
{
    if (find(inputs, seen->path))
        return 0;
    pl_input *input = pl_arena_array(&inputs->arena, 1, sizeof *input);
    const char *path = pl_arena_string(&inputs->arena, seen->path);
    if (!input || !path)
        return pl_fail(err, -ENOMEM, "%s: out of memory", seen->path);
    *input = (pl_input){inputs->first, path, seen->state, seen->hash};
    inputs->first = input;
    return 0;
}

static bool is_stream(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

static int read_file(pl_input *seen, pl_buffer *out, pl_error *err)
{
    int rc = pl_file_read(seen->path, PL_MAX_MANIFEST_BYTES, out, err);
    const char *text = pl_buffer_text(out);
    size_t mark = pl_utf8_mark_size(text, out->length);
    bool blank = mark + strspn(text + mark, " \t\r\n") == out->length;
    seen->state = rc < 0 ? PL_INPUT_MISSING : blank ? PL_INPUT_BLANK : PL_INPUT_PRESENT;
    seen->hash = rc < 0 ? 0 : pl_hash_stable(text, out->length);
    return rc;
}

int pl_inputs_read(pl_inputs *inputs, const pl_inputs *running, const char *path, pl_buffer *out,
                   pl_error *err)
{
    const pl_input *before = find(running, path);
    pl_input seen = {.path = path, .state = PL_INPUT_STREAM};
    bool stream = is_stream(path);
    int rc = stream && running
                 ? pl_fail(err, -ESPIPE, "%s: only a regular file can be reloaded", path)
                 : read_file(&seen, out, err);
    if (stream)
        seen.state = PL_INPUT_STREAM;
    if (note(inputs, &seen, err) < 0)
        return -ENOMEM;
    if (seen.state == PL_INPUT_BLANK && before && before->state == PL_INPUT_PRESENT)
        return pl_fail(err, -ENODATA, "%s: the file is empty", path);
    return rc;
}

static int is_hosted_entry(const struct dirent *entry)
{
    return entry->d_type != DT_DIR && pl_inputs_is_hosted(entry->d_name);
}

static int compare_entries(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static int list_folder(pl_input *seen, pl_buffer *out, pl_error *err)
{
    struct dirent **entries = NULL;
    int count = scandir(seen->path, &entries, is_hosted_entry, compare_entries);
    int rc = count < 0 ? -errno : 0;
    size_t start = out->length;
    for (int i = 0; i < count; i++) {
        pl_buffer_printf(out, "%s%s%s%c", seen->path, pl_text_ends_with(seen->path, "/") ? "" : "/",
                         entries[i]->d_name, '\0');
        free(entries[i]);
    }
    free(entries);
    if (out->failed)
        rc = -ENOMEM;
    seen->state = rc < 0 ? PL_INPUT_MISSING : PL_INPUT_FOLDER;
    seen->hash = rc < 0 ? 0 : pl_hash_stable(pl_buffer_text(out) + start, out->length - start);
    return rc < 0 ? pl_fail_system(err, rc, "%s", seen->path) : 0;
}

int pl_inputs_list(pl_inputs *inputs, const char *folder, pl_buffer *out, pl_error *err)
{
    pl_input seen = {.path = folder};
    int rc = list_folder(&seen, out, err);
    return note(inputs, &seen, err) < 0 ? -ENOMEM : rc;
}

static pl_input look_again(const char *path)
{
    pl_input seen = {.path = path, .state = PL_INPUT_STREAM};
    pl_buffer contents = {0};
    if (!is_stream(path) && read_file(&seen, &contents, NULL) == -EISDIR)
        list_folder(&seen, &contents, NULL);
    pl_buffer_free(&contents);
    return seen;
}

void pl_inputs_include(pl_inputs *inputs, const pl_inputs *others)
{
    for (const pl_input *other = others->first; other; other = other->next) {
        if (find(inputs, other->path))
            continue;
        pl_input now = look_again(other->path);
        note(inputs, &now, NULL);
    }
}

pl_survey pl_inputs_survey(const pl_inputs *inputs)
{
    pl_survey survey = {0};
    for (const pl_input *input = inputs->first; input; input = input->next) {
        if (input->state == PL_INPUT_STREAM)
            continue;
        pl_input now = look_again(input->path);
        uint64_t found[] = {survey.hash, now.state, now.hash};
        survey.hash = pl_hash_stable(found, sizeof found);
        if (now.state == input->state && now.hash == input->hash)
            continue;
        survey.changed = true;
        survey.unfinished |= now.state == PL_INPUT_MISSING || now.state == PL_INPUT_BLANK;
    }
    return survey;
}
