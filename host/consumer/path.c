#include "consumer/path.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "base/utf.h"
#include "consumer/machine.h"
#include "consumer/query.h"

int pl_path_check(const char *path, const char **body, pl_error *err)
{
    if (strnlen(path, PL_MAX_PATH_BYTES + 1) > PL_MAX_PATH_BYTES)
        return pl_fail(err, -EINVAL, "a counter path is over %d bytes long", PL_MAX_PATH_BYTES);
    const char *start = path;
    if (path[0] == '\\' && path[1] == '\\') {
        size_t length = strcspn(path + 2, "\\");
        start += 2 + length;
        if (*start && strchr(start + 1, '\\') && !pl_machine_is_local(path + 2, length))
            return pl_fail(err, -EINVAL,
                           "%s: \"%.*s\" is not this machine, and no other can be read", path,
                           (int)length, path + 2);
    }
    const char *second = *start == '\\' && start[1] ? strchr(start + 2, '\\') : NULL;
    if (!second || !second[1])
        return pl_fail(err, -EINVAL,
                       "%s: a counter path is \\Set\\Counter or \\Set(instance)\\Counter%s", path,
                       strchr(path, '\\') ? "" : "; in a shell, put it in single quotes");
    *body = start + 1;
    return 0;
}

static bool label_matches(const char *pattern, const pl_label *label)
{
    return (*label->text && pl_glob_match(pattern, label->text)) ||
           (label->english != label->text && pl_glob_match(pattern, label->english));
}

static bool set_matches(const char *pattern, const pl_counter_set *set)
{
    pl_guid guid;
    return label_matches(pattern, &set->name) ||
           (*pattern == '{' && pl_guid_parse(pattern, &guid) && pl_guid_equal(&guid, &set->guid));
}

/* A counter's exact name selects it alone, even a hidden one; wildcards select what is listed. */
static bool find_counters(const char *pattern, const pl_counter_set *set, pl_buffer *out)
{
    out->length = 0;
    for (uint32_t i = 0; *pattern && strcmp(pattern, "*") != 0 && i < set->counter_count; i++) {
        const pl_counter *counter = &set->counters[i];
        if (pl_text_equal_folded(pattern, counter->name.text) ||
            pl_text_equal_folded(pattern, counter->name.english))
            pl_buffer_append(out, &counter, sizeof counter);
    }
    if (out->length || !pl_glob_has_wildcard(pattern))
        return out->length > 0;
    for (uint32_t i = 0; i < set->counter_count; i++) {
        const pl_counter *counter = &set->counters[i];
        if (pl_counter_is_displayed(counter) && label_matches(pattern, &counter->name))
            pl_buffer_append(out, &counter, sizeof counter);
    }
    return out->length > 0;
}

static bool try_counter(const char *pattern, const pl_counter_set *set, pl_path_match *match)
{
    bool found = find_counters(pattern, set, &match->counters);
    if (found || match->fit == PL_FIT_NONE) {
        match->fit = found ? PL_FIT_WHOLE : PL_FIT_SET;
        match->counter = pattern;
    }
    return found;
}

/* Tries each ")\" as the end of the instance, the last first. */
static bool try_instance(char *instance, const pl_counter_set *set, pl_path_match *match)
{
    for (size_t end = strlen(instance); end--;) {
        if (instance[end] != ')' || instance[end + 1] != '\\' ||
            !try_counter(&instance[end + 2], set, match))
            continue;
        instance[end] = '\0';
        if (pl_counter_set_has_named_instances(set))
            match->instance = instance;
        else if (!pl_path_selects(instance, "", 0))
            match->fit = PL_FIT_NO_INSTANCES;
        else if (*instance == '#')
            match->instance = instance;
        return true;
    }
    return false;
}

int pl_path_resolve(const char *body, const pl_counter_set *set, pl_path_match *match)
{
    match->fit = PL_FIT_NONE;
    match->instance = match->counter = NULL;
    match->counters.length = match->text.length = 0;
    pl_buffer_append(&match->text, body, strlen(body) + 1);
    if (match->text.failed)
        return -ENOMEM;
    char *text = match->text.data;
    for (char *end = text; (end = strpbrk(end + 1, "(\\"));) {
        char delimiter = *end;
        *end = '\0';
        bool is_this_set = set_matches(text, set);
        *end = delimiter;
        if (!is_this_set)
            continue;
        if (delimiter == '(' ? try_instance(end + 1, set, match) : try_counter(end + 1, set, match))
            break;
    }
    return match->counters.failed ? -ENOMEM : 0;
}

void pl_path_match_free(pl_path_match *match)
{
    pl_buffer_free(&match->counters);
    pl_buffer_free(&match->text);
}

/* The "#" of a final #N or #*, or NULL. */
static const char *find_number(const char *pattern)
{
    const char *mark = strrchr(pattern, '#');
    uint64_t number;
    if (mark && (strcmp(mark, "#*") == 0 || pl_text_parse_u64(mark + 1, strlen(mark + 1), &number)))
        return mark;
    return NULL;
}

size_t pl_path_numbered_name(const char *pattern)
{
    const char *mark = find_number(pattern);
    return mark ? (size_t)(mark - pattern) : 0;
}

bool pl_path_selects(const char *pattern, const char *name, uint32_t duplicate)
{
    if (pl_glob_match(pattern, name))
        return true;
    const char *mark = find_number(pattern);
    if (!mark)
        return false;
    for (; pattern < mark; pattern++, name++) {
        if (pl_ascii_lower(*pattern) != pl_ascii_lower(*name))
            return false;
    }
    uint64_t number = duplicate; /* which is what #* leaves it at */
    pl_text_parse_u64(mark + 1, strlen(mark + 1), &number);
    return !*name && number == duplicate;
}

void pl_path_append(pl_buffer *out, const pl_counter_set *set, const char *instance,
                    const pl_counter *counter)
{
    pl_buffer_append_char(out, '\\');
    pl_utf8_append_printable(out, set->name.text, strlen(set->name.text));
    if (*instance)
        pl_buffer_printf(out, "(%s)", instance);
    pl_buffer_append_char(out, '\\');
    pl_utf8_append_printable(out, counter->name.text, strlen(counter->name.text));
}
