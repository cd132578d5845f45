/* Loading a manifest should take the same time per counter at any size. */
#include <libxml/parser.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "manifest/manifest.h"

enum {
    SMALL = 100,
    LARGE = 10000,
    ROUNDS = 9,
};

static pl_buffer make_manifest(int counters)
{
    pl_buffer text = {0};
    pl_buffer_append_text(
        &text, "<m><counters xmlns='http://schemas.microsoft.com/win/2005/12/counters' "
               "schemaVersion='1.1'><provider symbol='P' applicationIdentity='a' "
               "providerGuid='{01234567-89ab-cdef-0123-456789abcdef}'><counterSet name='S' uri='s' "
               "symbol='S' description='d' guid='{11234567-89ab-cdef-0123-456789abcdef}'>\n");
    for (int i = 0; i < counters; i++) {
        pl_buffer_printf(&text,
                         "<counter id='%d' uri='s.%d' symbol='C%d' name='$(string.N%d)'\n"
                         "  description='What it counts.' detailLevel='standard' ",
                         i, i, i, i);
        if (i % 2)
            pl_buffer_printf(&text, "type='perf_average_timer' baseID='%d'/>\n", i - 1);
        else
            pl_buffer_append_text(&text, "type='perf_average_base'/>\n");
    }
    pl_buffer_append_text(&text, "</counterSet></provider></counters>"
                                 "<localization><resources culture='en-US'><stringTable>\n");
    for (int i = 0; i < counters; i++)
        pl_buffer_printf(&text, "<string id='N%d' value='Counter %d'/>\n", i, i);
    pl_buffer_append_text(&text, "</stringTable></resources></localization></m>\n");
    return text;
}

static void load(const pl_buffer *text)
{
    pl_manifest manifest;
    pl_diagnostics diagnostics = {0};
    if (pl_manifest_parse("bench", text->data, text->length, &manifest, &diagnostics) < 0) {
        pl_diagnostics_print(&diagnostics, stderr);
        exit(EXIT_FAILURE);
    }
    pl_manifest_free(&manifest);
    pl_diagnostics_free(&diagnostics);
}

static void parse_only(const pl_buffer *text)
{
    xmlFreeDoc(xmlReadMemory(text->data, (int)text->length, NULL, NULL, XML_PARSE_NONET));
}

static double microseconds_per_counter(void (*work)(const pl_buffer *), int counters)
{
    pl_buffer text = make_manifest(counters);
    uint64_t best = UINT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t start = pl_clock_now();
        for (int done = 0; done < LARGE; done += counters)
            work(&text);
        uint64_t ticks = pl_clock_now() - start;
        best = ticks < best ? ticks : best;
    }
    pl_buffer_free(&text);
    return (double)best * 1e6 / (double)PL_TICKS_PER_SECOND / LARGE;
}

int main(void)
{
    double small = microseconds_per_counter(load, SMALL);
    double large = microseconds_per_counter(load, LARGE);
    double tree = microseconds_per_counter(parse_only, LARGE);
    printf("Load a manifest of 10,000 counters\t%.1f us a counter\t"
           "one of 100 counters, %.1f us\t%.2fx\tlinear (within 2x)\n",
           large, small, large / small);
    printf("Load and validate 10,000 counters\t%.1f us a counter\t"
           "libxml2 only building its tree, %.1f us\t%.2fx\tnone\n",
           large, tree, large / tree);
    return 0;
}
