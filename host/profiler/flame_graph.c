/* A flame graph as an SVG that needs no script: callers below, and each as wide as its samples. */
#include <inttypes.h>
#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "base/utf.h"
#include "profiler/report.h"

/* In pixels. */
enum {
    WIDTH = 1200,
    MARGIN = 10,
    HEADING = 56,
    ROW = 18,
    PADDING = 4,
};
#define CHARACTER_WIDTH 7.3
#define NARROWEST_BOX 0.2

typedef struct canvas {
    const pl_profile *profile;
    pl_buffer *out;
    size_t bottom;
    double sample_width;
} canvas;

/* At most `limit` characters, the last an ellipsis if there are more. */
static void append_text(pl_buffer *out, const char *text, size_t limit)
{
    size_t length = strlen(text);
    bool cut = pl_utf8_count(text, length) > limit;
    for (size_t size, shown = cut; length && shown < limit; text += size, length -= size, shown++) {
        uint32_t character;
        size = pl_utf8_decode(text, length, &character);
        if (!size || character < ' ' || character == 0xFFFE || character == 0xFFFF) {
            pl_buffer_append_char(out, '?'); /* XML has no way to write it */
            size += !size;
        } else if (strchr("<>&", *text)) {
            pl_buffer_printf(out, "&#%d;", *text);
        } else {
            pl_buffer_append(out, text, size);
        }
    }
    pl_buffer_append_text(out, cut ? "&#8230;" : "");
}

/* Grey for a script, warm for Lua and blue for C. A function has one shade wherever it is. */
static void append_color(pl_buffer *out, const char *label, size_t level)
{
    unsigned shade = (unsigned)(pl_hash_stable(label, strlen(label)) % 64);
    if (level == 0)
        pl_buffer_append_text(out, "#d4d4d8");
    else if (pl_text_ends_with(label, "]"))
        pl_buffer_printf(out, "#%02x%02xf5", 130 + shade / 2, 180 + shade / 2);
    else
        pl_buffer_printf(out, "#fa%02x%02x", 145 + shade, 80 + shade / 2);
}

static void draw_box(const canvas *page, const char *label, size_t level, double x,
                     uint64_t samples)
{
    pl_buffer *out = page->out;
    double width = (double)samples * page->sample_width;
    size_t y = page->bottom - (level + 1) * ROW;
    pl_buffer_append_text(out, "<g><title>");
    append_text(out, label, SIZE_MAX);
    pl_buffer_printf(out,
                     ": %" PRIu64 " sample%s, %.1f%%</title>"
                     "<rect x=\"%.2f\" y=\"%zu\" width=\"%.2f\" height=\"%d\" fill=\"",
                     samples, samples == 1 ? "" : "s",
                     100.0 * (double)samples / (double)page->profile->samples, x, y, width, ROW);
    append_color(out, label, level);
    pl_buffer_append_text(out, "\"/>");
    double room = (width - 2 * PADDING) / CHARACTER_WIDTH;
    if (room >= 3) {
        pl_buffer_printf(out, "<text x=\"%.2f\" y=\"%zu\">", x + PADDING, y + ROW - 5);
        append_text(out, label, (size_t)room);
        pl_buffer_append_text(out, "</text>");
    }
    pl_buffer_append_text(out, "</g>\n");
}

/* The stacks from `first` up to `end` agree below `level`. Those that end there come first. */
static void draw_level(const canvas *page, const pl_folded_stack *first, const pl_folded_stack *end,
                       size_t level, double x)
{
    while (first < end && first->depth <= level)
        first++;
    for (const pl_folded_stack *next = first; first < end; first = next) {
        const char *label = first->frames[level];
        uint64_t samples = 0;
        for (; next < end && strcmp(next->frames[level], label) == 0; next++)
            samples += next->samples;
        double width = (double)samples * page->sample_width;
        if (width >= NARROWEST_BOX) {
            draw_box(page, label, level, x, samples);
            draw_level(page, first, next, level + 1, x);
        }
        x += width;
    }
}

void pl_profile_write_flame_graph(const pl_profile *profile, const char *title, pl_buffer *out)
{
    size_t depth = 0;
    for (size_t i = 0; i < profile->count; i++)
        depth = profile->stacks[i].depth > depth ? profile->stacks[i].depth : depth;
    canvas page = {.profile = profile, .out = out, .bottom = HEADING + depth * ROW};
    pl_buffer_printf(out,
                     "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                     "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %zu\" "
                     "preserveAspectRatio=\"xMidYMin\">\n"
                     "<style>text{font:12px monospace;fill:#18181b}"
                     "g rect{stroke:#fff;stroke-width:.5}g:hover rect{opacity:.7}</style>\n"
                     "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
                     "<text x=\"%d\" y=\"22\" style=\"font:bold 15px sans-serif\">",
                     WIDTH, page.bottom + MARGIN, MARGIN);
    append_text(out, title, SIZE_MAX);
    pl_buffer_printf(
        out, "</text>\n<text x=\"%d\" y=\"41\" style=\"font-family:sans-serif\">%s</text>\n",
        MARGIN,
        profile->samples ? "Wider is slower, callers are below, and C functions are "
                           "blue. Point at a box for its share."
                         : "The scripts were idle.");
    if (profile->samples) {
        page.sample_width = (double)(WIDTH - 2 * MARGIN) / (double)profile->samples;
        draw_level(&page, profile->stacks, profile->stacks + profile->count, 0, MARGIN);
    }
    pl_buffer_append_text(out, "</svg>\n");
}
