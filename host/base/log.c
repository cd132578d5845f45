#include "base/log.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/utf.h"

const char *const pl_log_level_names[] = {"debug", "info", "warn", "error", NULL};

static _Atomic pl_log_level threshold = PL_LOG_INFO;
static _Atomic(pl_log_sink *) chosen_sink;

void pl_log_set_sink(pl_log_sink *sink)
{
    chosen_sink = sink;
}

void pl_log_set_level(pl_log_level level)
{
    threshold = level;
}

bool pl_log_enabled(pl_log_level level)
{
    return level >= threshold;
}

static void append_lines(pl_buffer *entry, const char *text)
{
    while (*text) {
        size_t run = strcspn(text, "\n\t");
        pl_utf8_append_printable(entry, text, run);
        text += run;
        if (*text && text[1])
            pl_buffer_append_text(entry, *text == '\n' ? "\n  " : "\t");
        text += *text != '\0';
    }
    pl_buffer_append_char(entry, '\n');
}

void pl_log(pl_log_level level, const char *format, ...)
{
    if (!pl_log_enabled(level))
        return;
    pl_buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    pl_buffer_vprintf(&message, format, arguments);
    va_end(arguments);

    pl_buffer entry = {0};
    pl_buffer_printf(&entry, "%s: ", pl_log_level_names[level]);
    append_lines(&entry, pl_buffer_text(&message));
    pl_log_sink *sink = chosen_sink;
    if (sink)
        sink(pl_buffer_text(&entry));
    else
        fputs(pl_buffer_text(&entry), stderr);
    pl_buffer_free(&entry);
    pl_buffer_free(&message);
}

bool pl_log_limit_allows(pl_log_limit *limit)
{
    uint64_t now = pl_clock_now();
    if (limit->spent_until < now)
        limit->spent_until = now;
    if (limit->spent_until - now > (limit->burst - 1) * limit->interval) {
        limit->dropped++;
        return false;
    }
    limit->spent_until += limit->interval;
    return true;
}
