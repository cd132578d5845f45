#include "manifest/loader.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "base/list.h"
#include "base/utf.h"

enum {
    MAX_LISTED = 1000, /* problems of each kind */
    MAX_MESSAGE = 1024,
};

void pl_loader_report(pl_loader *loader, pl_problem problem, int line, const char *format, ...)
{
    if (++loader->problem_counts[problem] > MAX_LISTED)
        return;
    char raw[MAX_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);

    /* Messages quote the manifest, which must not get to start a line of its own. */
    pl_buffer message = {0};
    pl_utf8_append_printable(&message, raw, strlen(raw));
    pl_diagnostics *list = loader->diagnostics;
    size_t index = list->count;
    pl_diagnostics_add(list, problem == PL_PROBLEM_ERROR ? PL_ERROR : PL_WARNING, loader->file,
                       line, "%s", pl_buffer_text(&message));
    if (index < list->count)
        list->items[index].stops_ctrpp = problem == PL_PROBLEM_NATIVE;
    loader->out_of_memory |= message.failed || index == list->count;
    pl_buffer_free(&message);
}

int pl_loader_finish(pl_loader *loader, size_t first)
{
    pl_diagnostics *list = loader->diagnostics;
    pl_diagnostics_sort(list, first);
    size_t unlisted = 0;
    for (size_t i = 0; i < PL_PROBLEM_KINDS; i++)
        unlisted +=
            loader->problem_counts[i] > MAX_LISTED ? loader->problem_counts[i] - MAX_LISTED : 0;
    if (unlisted)
        pl_diagnostics_add(list, PL_WARNING, loader->file, 0, "%zu more problems are not listed",
                           unlisted);

    bool out_of_memory = loader->out_of_memory || loader->scratch.failed;
    pl_hash_free(&loader->names);
    pl_arena_free(&loader->scratch);
    if (out_of_memory) {
        pl_diagnostics_add(list, PL_ERROR, loader->file, 0, "not enough memory to load it");
        return -ENOMEM;
    }
    return loader->problem_counts[PL_PROBLEM_ERROR] ? -EINVAL : 0;
}

const char *pl_loader_keep(pl_loader *loader, const char *text)
{
    const char *copy = *text ? pl_arena_string(&loader->schema->arena, text) : "";
    return copy ? copy : "";
}

static uint32_t hash_of(const pl_name *name)
{
    uint32_t salt = (uint32_t)(uintptr_t)name->scope + name->kind;
    return pl_hash_bytes(name->text, strlen(name->text), salt);
}

const pl_name *pl_loader_find(const pl_loader *loader, pl_name name)
{
    for (pl_hash_link *link = pl_hash_first(&loader->names, hash_of(&name)); link;
         link = pl_hash_next(link)) {
        const pl_name *known = PL_CONTAINER(link, pl_name, link);
        if (known->kind == name.kind && known->scope == name.scope &&
            strcmp(known->text, name.text) == 0)
            return known;
    }
    return NULL;
}

const pl_name *pl_loader_claim(pl_loader *loader, pl_name name)
{
    const pl_name *earlier = pl_loader_find(loader, name);
    if (earlier)
        return earlier;
    pl_name *copy = pl_arena_array(&loader->scratch, 1, sizeof *copy);
    name.text = pl_arena_string(&loader->scratch, name.text);
    if (copy && name.text) {
        *copy = name;
        pl_hash_insert(&loader->names, &copy->link, hash_of(copy));
    }
    return NULL;
}
