#include <stdio.h>

#include "cli/remote.h"

static int reload(int argc, char **argv)
{
    static const struct option options[] = {{"host", required_argument, NULL, 'H'}, {0}};
    const char *host = NULL;
    for (int option; (option = pl_command_next_option(argc, argv, options)) != -1;) {
        if (option != 'H')
            return PL_EXIT_USAGE;
        host = optarg;
    }
    if (optind < argc)
        return pl_command_misuse("reload", "unexpected '%s'; name a host with --host",
                                 argv[optind]);
    pl_buffer answer = {0};
    int status = pl_remote_ask("reload", host, PL_VERB_RELOAD, NULL, &answer);
    if (status == PL_EXIT_OK)
        puts("Reloaded.");
    pl_buffer_free(&answer);
    return status;
}

const pl_command pl_command_reload = {
    .name = "reload",
    .summary = "make a running host load its files again",
    .help = "Usage: perflua reload [--host NAME|PID]\n"
            "\n"
            "Reloads a running host's scripts and manifests, all or nothing, and waits for the\n"
            "outcome. If they do not load, the host runs on unchanged, and this prints the error\n"
            "and exits with status 1.\n"
            "\n"
            "Options:\n" PL_REMOTE_HELP,
    .run = reload,
};
