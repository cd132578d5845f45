/* The input is a manifest. One that loads goes on to the codec and to each of ctrpp's generators.
 */
#include <errno.h>
#include <string.h>

#include "base/file.h"
#include "base/list.h"
#include "base/utf.h"
#include "codegen/codegen.h"
#include "fuzz.h"
#include "manifest/manifest.h"
#include "sample.h"

void fuzz_start(void)
{
    pl_buffer seed = {0};
    pl_buffer wide = {0};
    REQUIRE(pl_file_read(SAMPLE_MANIFEST, PL_MAX_MANIFEST_BYTES, &seed, NULL) == 0);
    pl_utf16_append_utf8(&wide, seed.data, seed.length);
    fuzz_seed(&seed);
    fuzz_seed(&wide);
}

/* Returns the closing quote. */
static const char *skip_string(const char *at)
{
    for (at++; *at != '"'; at++) {
        at += *at == '\\';
        REQUIRE(*at && *at != '\n');
    }
    return at;
}

/* Text that broke out of a string or a comment would leave something unbalanced. */
static void check_source(const char *source)
{
    int depth = 0;
    for (const char *at = source; *at; at++)
        REQUIRE((*at >= ' ' && *at <= '~') || *at == '\n');
    for (const char *at = source; *at; at++) {
        if (*at == '"') {
            at = skip_string(at);
        } else if (at[0] == '/' && at[1] == '*') {
            for (at += 2; at[0] != '*' || at[1] != '/'; at++)
                REQUIRE(*at && (at[0] != '/' || at[1] != '*'));
            at++;
        } else {
            REQUIRE(at[0] != '*' || at[1] != '/');
            depth += (*at == '(' || *at == '{') - (*at == ')' || *at == '}');
            REQUIRE(depth >= 0);
        }
    }
    REQUIRE(depth == 0 && !strstr(source, "??"));
}

/* One generator for each input, chosen by its length, keeps the runs short. */
static void generate(const pl_schema *schema, size_t choice)
{
    static pl_generator *const generators[] = {
        pl_generate_provider_header,
        pl_generate_consumer_header,
        pl_generate_resources,
        pl_generate_skeleton,
        /* The rest are for user mode only. */
        pl_generate_legacy_header,
        pl_generate_legacy_source,
        pl_generate_legacy_resource_header,
    };
    const size_t count = schema->kernel_mode ? 4 : PL_COUNT(generators);
    pl_codegen_options options = {.prefix = choice & 32 ? "My" : "",
                                  .memory_routines = choice & 64,
                                  .backcompat = choice & 64,
                                  .legacy_name = "app"};
    pl_buffer source = {0};
    pl_error err;
    int rc = generators[choice % count](schema, &options, &source, &err);
    REQUIRE(rc == 0 || (rc == -EINVAL && strstr(err.message, "fuzz.man:") == err.message));
    if (rc == 0)
        check_source(pl_buffer_text(&source));
    pl_buffer_free(&source);
}

/* Returns whether ctrpp may go on. */
static bool check_diagnostics(const pl_diagnostics *list)
{
    bool may_generate = true;
    size_t errors = 0;
    for (size_t i = 0; i < list->count; i++) {
        const pl_diagnostic *item = &list->items[i];
        REQUIRE(*item->message && pl_utf8_printable(item->message, strlen(item->message)));
        REQUIRE(!i || !item->line || item->line >= item[-1].line);
        errors += item->severity == PL_ERROR;
        may_generate &= !item->stops_ctrpp;
    }
    REQUIRE(errors == list->error_count);
    return may_generate;
}

bool fuzz_one(const char *bytes, size_t length)
{
    pl_manifest manifest;
    pl_diagnostics diagnostics = {0};
    bool loaded = pl_manifest_parse("fuzz.man", bytes, length, &manifest, &diagnostics) == 0;
    REQUIRE(loaded == !diagnostics.error_count && loaded == (manifest.provider_count > 0));
    bool may_generate = check_diagnostics(&diagnostics);
    for (size_t i = 0; i < manifest.provider_count; i++) {
        fuzz_check_schema(manifest.providers[i]);
        if (may_generate)
            generate(manifest.providers[i], length);
    }
    pl_manifest_free(&manifest);
    pl_diagnostics_free(&diagnostics);
    return loaded;
}
