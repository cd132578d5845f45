#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/remote.h"

enum {
    MOST_CODE_BYTES = 128 * 1024
};

static int send_code(const char *host, const char *script, const char *code)
{
    json_t *request = json_pack("{ss ss*}", "code", code, "script", script);
    char *argument = json_dumps(request, JSON_COMPACT);
    pl_buffer answer = {0};
    int status = argument ? pl_remote_ask("eval", host, PL_VERB_EVAL, argument, &answer)
                          : pl_command_misuse("eval", "the code must be UTF-8");
    fputs(pl_buffer_text(&answer), stdout);
    pl_buffer_free(&answer);
    free(argument);
    json_decref(request);
    return status;
}

static int send_input(const char *host, const char *script)
{
    pl_buffer code = {0};
    char block[4096];
    for (size_t got;
         code.length <= MOST_CODE_BYTES && (got = fread(block, 1, sizeof block, stdin));)
        pl_buffer_append(&code, block, got);
    int status =
        code.length > MOST_CODE_BYTES || code.failed
            ? pl_command_fail("perflua eval: the code is over %d KiB", MOST_CODE_BYTES / 1024)
            : send_code(host, script, pl_buffer_text(&code));
    pl_buffer_free(&code);
    return status;
}

static int eval(int argc, char **argv)
{
    static const struct option options[] = {
        {"host", required_argument, NULL, 'H'}, {"script", required_argument, NULL, 's'}, {0}};
    const char *host = NULL;
    const char *script = NULL;
    for (int option; (option = pl_command_next_option(argc, argv, options)) != -1;) {
        if (option == '?')
            return PL_EXIT_USAGE;
        *(option == 'H' ? &host : &script) = optarg;
    }
    if (argc - optind != 1)
        return pl_command_misuse("eval", "give the code as one argument, in quotes");
    return strcmp(argv[optind], "-") == 0 ? send_input(host, script)
                                          : send_code(host, script, argv[optind]);
}

const pl_command pl_command_eval = {
    .name = "eval",
    .summary = "run Lua code inside a live script",
    .help =
        "Usage: perflua eval [OPTION...] CODE\n"
        "\n"
        "Runs an expression or statements inside a live script, and prints the results, tables\n"
        "included. The code sees 'perf', the script's globals, and the locals that its handlers\n"
        "use. A CODE of - is read from standard input.\n"
        "\n"
        "Options:\n" PL_REMOTE_HELP "  --script NAME    which script, if the host has several\n"
        "\n"
        "Example:\n"
        "  perflua eval 'perf.state'\n",
    .run = eval,
};
