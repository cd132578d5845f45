#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/command.h"
#include "monitor/monitor.h"

static int serve(const pl_monitor_options *options)
{
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &endings, NULL);

    pl_monitor *monitor;
    pl_error err;
    int rc = pl_monitor_start(options, &monitor, &err);
    if (rc == -EINVAL)
        return pl_command_misuse("serve", "%s", err.message);
    if (rc < 0)
        return pl_command_fail("perflua serve: %s", err.message);
    fprintf(stderr, "Serving on %s\n", pl_monitor_url(monitor));

    int received;
    sigwait(&endings, &received);
    pl_monitor_stop(monitor);
    return PL_EXIT_OK;
}

/* `hosts` has room for every argument. */
static int parse(int argc, char **argv, const char **hosts, pl_monitor_options *options)
{
    static const struct option known[] = {
        {"listen", required_argument, NULL, 'l'},
        {"allow-host", required_argument, NULL, 'a'},
        {"hold", required_argument, NULL, 'h'},
        {0},
    };
    for (int option; (option = pl_command_next_option(argc, argv, known)) != -1;) {
        if (option == 'l')
            options->listen = optarg;
        else if (option == 'a')
            hosts[options->allowed_host_count++] = optarg;
        else if (option != 'h')
            return PL_EXIT_USAGE;
        else if (!pl_command_parse_seconds(optarg, &options->hold) || options->hold == 0)
            return pl_command_misuse("serve", "--hold needs a number of seconds above 0, not '%s'",
                                     optarg);
    }
    if (optind < argc)
        return pl_command_misuse("serve", "unexpected argument '%s'", argv[optind]);
    return PL_EXIT_OK;
}

static int run(int argc, char **argv)
{
    const char **hosts = calloc((size_t)argc, sizeof *hosts);
    if (!hosts)
        return pl_command_fail("perflua serve: out of memory");
    pl_monitor_options options = {.listen = "9184", .allowed_hosts = hosts};
    int status = parse(argc, argv, hosts, &options);
    if (status == PL_EXIT_OK)
        status = serve(&options);
    free(hosts);
    return status;
}

const pl_command pl_command_serve = {
    .name = "serve",
    .summary = "Serve the web monitor, a JSON API and Prometheus metrics",
    .help = "Usage: perflua serve [--listen [HOST:]PORT] [--allow-host NAME]... [--hold S]\n"
            "\n"
            "Serves every provider that you may read, until SIGINT or SIGTERM: the web monitor\n"
            "at /, JSON under /api/ and Prometheus at /metrics. There is no login, so whoever\n"
            "can connect sees all of that. Nothing can be changed over HTTP.\n"
            "\n"
            "  --listen [HOST:]PORT  where to listen (default: 9184). A bare port means\n"
            "                        loopback, :PORT every interface, and port 0 any free one\n"
            "  --allow-host NAME     also answer requests for this name, as a reverse proxy\n"
            "                        sends them; may be repeated\n"
            "  --hold S              keep counters added for S seconds after the last request\n"
            "                        for them (default: 300)\n",
    .run = run,
};
