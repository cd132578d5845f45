#include "cli/installing.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "base/utf.h"

char pl_installing_flag(int argc, char **argv, int *next, const char *letters, const char **value)
{
    const char *argument = argv[*next];
    if (!*argument || !strchr("-/", *argument) || !argument[1])
        return 0;
    char letter = pl_ascii_lower(argument[1]);
    if (!strchr(letters, letter) || (argument[2] && argument[2] != ':'))
        return 0;
    ++*next;
    if (argument[2] && argument[3])
        *value = argument + 3;
    else
        *value = *next < argc ? argv[(*next)++] : NULL;
    return letter;
}

bool pl_installing_load(const char *path, pl_manifest *out)
{
    pl_diagnostics diagnostics = {0};
    int rc = pl_manifest_load(path, out, &diagnostics);
    pl_diagnostics_print(&diagnostics, stderr);
    pl_diagnostics_free(&diagnostics);
    return rc == 0;
}

void pl_installing_print(const char *format, ...)
{
    pl_buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    pl_buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    pl_buffer printable = {0};
    pl_utf8_append_printable(&printable, pl_buffer_text(&text), text.length);
    puts(pl_buffer_text(&printable));
    pl_buffer_free(&text);
    pl_buffer_free(&printable);
}
