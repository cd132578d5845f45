/* Only C reads a counter from a struct, so nothing here keeps a Lua prototype from being hosted. */
#include <inttypes.h>
#include <string.h>

#include "base/identifier.h"
#include "base/text.h"
#include "manifest/read.h"

enum {
    MAX_KERNEL_ID = 63,
    MAX_SUGGESTED_STRUCTS = 64,
};

static pl_problem problem_for(const pl_loader *loader)
{
    return loader->schema->kernel_mode ? PL_PROBLEM_NATIVE : PL_PROBLEM_WARNING;
}

/* An identifier, or "struct name" as Linux code would have it. */
static bool is_type_name(const char *text)
{
    size_t keyword = strlen("struct ");
    return pl_identifier_is_valid(strncmp(text, "struct ", keyword) == 0 ? text + keyword : text);
}

/* What offsetof takes: "a", "a.b" or "a[2].b". */
static bool is_member(const char *text)
{
    for (size_t length; (length = pl_identifier_length(text)); text++) {
        for (text += length; *text == '['; text += length + 2) {
            length = strspn(text + 1, "0123456789");
            if (!length || text[1 + length] != ']')
                return false;
        }
        if (*text != '.')
            return !*text;
    }
    return false;
}

static void read_struct(pl_loader *loader, pl_element *element, const pl_counter_set *set,
                        pl_struct *out)
{
    pl_element_check(loader, element, &(pl_shape){.optional = PL_NAMES("name", "type")});
    out->name = pl_element_text(loader, element, "name");
    out->type = pl_element_text(loader, element, "type");
    if (!*out->name || !*out->type)
        pl_loader_report(loader, problem_for(loader), element->line, "<struct> has no %s",
                         *out->name ? "type" : "name");
    if (*out->name && !pl_identifier_is_valid(out->name))
        pl_loader_report(loader, problem_for(loader), pl_element_line(element, "name"),
                         "struct name \"%.80s\" is not a C identifier", out->name);
    if (*out->type && !is_type_name(out->type))
        pl_loader_report(loader, problem_for(loader), pl_element_line(element, "type"),
                         "type \"%.80s\" is not the name of a C type", out->type);
    pl_element_claim(loader, element, "name", PL_NAME_STRUCT, set, out->name, problem_for(loader));
}

void pl_read_structs(pl_loader *loader, const pl_element *element, pl_counter_set *set)
{
    size_t count = 0;
    pl_element_each (list, element, "structs") {
        pl_element_check(loader, list, &(pl_shape){.children = PL_NAMES("struct")});
        count += pl_element_count_children(list, "struct");
    }
    if (!count && loader->schema->kernel_mode)
        pl_loader_report(loader, PL_PROBLEM_NATIVE, element->line,
                         "this kernel-mode counter set has no struct; a driver needs "
                         "<structs><struct name=\"...\" type=\"...\"/></structs>");
    set->structs = pl_arena_array(&loader->schema->arena, count, sizeof *set->structs);
    if (!set->structs)
        return;
    pl_element_each (list, element, "structs") {
        pl_element_each (child, list, "struct")
            read_struct(loader, child, set, &set->structs[set->struct_count++]);
    }
}

static void check_struct_name(pl_loader *loader, const pl_element *element,
                              const pl_counter_set *set, pl_counter *counter)
{
    const char *name = counter->struct_name;
    if (pl_loader_find(loader, (pl_name){.kind = PL_NAME_STRUCT, .scope = set, .text = name}))
        return;
    if (set->struct_count == 1) {
        counter->struct_name = set->structs[0].name;
        pl_loader_warn(loader, pl_element_line(element, "struct"),
                       "this set has no struct named \"%.80s\"; using its only one, \"%.80s\"",
                       name, counter->struct_name);
        return;
    }
    if (!*name) {
        pl_loader_report(loader, PL_PROBLEM_NATIVE, element->line,
                         "this kernel-mode counter has no struct, and its set has %" PRIu32
                         " to choose from",
                         set->struct_count);
        return;
    }
    pl_nearest nearest = {.wanted = name};
    for (uint32_t i = 0; i < set->struct_count && i < MAX_SUGGESTED_STRUCTS; i++)
        pl_nearest_offer(&nearest, set->structs[i].name);
    pl_loader_report(loader, PL_PROBLEM_NATIVE, pl_element_line(element, "struct"),
                     "this set has no struct named \"%.80s\"; did you mean \"%.80s\"?", name,
                     nearest.name ? nearest.name : "");
}

void pl_read_field(pl_loader *loader, const pl_element *element, const pl_counter_set *set,
                   pl_counter *counter)
{
    counter->field = pl_element_text(loader, element, "field");
    counter->struct_name = pl_element_text(loader, element, "struct");
    if (!*counter->struct_name && set->struct_count == 1)
        counter->struct_name = set->structs[0].name;
    if (!loader->schema->kernel_mode)
        return;

    if (set->struct_count && (*counter->struct_name || set->struct_count > 1))
        check_struct_name(loader, element, set, counter);
    if (!*counter->field)
        pl_loader_report(loader, PL_PROBLEM_NATIVE, element->line,
                         "this kernel-mode counter has no field; a driver needs the name of the "
                         "struct member that holds its value");
    else if (!is_member(counter->field))
        pl_loader_report(loader, PL_PROBLEM_NATIVE, pl_element_line(element, "field"),
                         "field \"%.80s\" is not the name of a struct member", counter->field);
    if (counter->id > MAX_KERNEL_ID && counter->id != PL_NO_ID)
        pl_loader_report(loader, PL_PROBLEM_NATIVE, pl_element_line(element, "id"),
                         "id %" PRIu32 " is above 63; a driver is asked for counters by a 64-bit "
                         "mask, with one bit for each id",
                         counter->id);
}
