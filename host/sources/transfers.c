#include "sources/transfers.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "sources/poller.h"

enum {
    MOST_KEPT_CONNECTIONS = 32
};

typedef struct pl_transfers {
    pl_resource resource;
    pl_host *host;
    CURLM *multi;
    pl_timer timer;
} pl_transfers;

static void act(pl_transfers *all, curl_socket_t fd, int events)
{
    int count;
    curl_multi_socket_action(all->multi, fd, events, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(all->multi, &count));) {
        char *owner = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &owner);
        pl_transfer *transfer = (pl_transfer *)(void *)owner;
        if (message->msg == CURLMSG_DONE)
            transfer->done(transfer, message->data.result);
    }
}

static void on_ready(void *context, int fd, int events)
{
    act(context, fd,
        (events & UV_READABLE ? CURL_CSELECT_IN : 0) |
            (events & UV_WRITABLE ? CURL_CSELECT_OUT : 0));
}

static void on_timer(pl_timer *timer)
{
    act(PL_CONTAINER(timer, pl_transfers, timer), CURL_SOCKET_TIMEOUT, 0);
}

/* A socket that cannot be watched leaves its transfer to time out: an error would end them all. */
static int watch_socket(CURL *easy, curl_socket_t fd, int what, void *context, void *poller)
{
    (void)easy;
    pl_transfers *all = context;
    int events = (what & CURL_POLL_IN ? UV_READABLE : 0) | (what & CURL_POLL_OUT ? UV_WRITABLE : 0);
    if (what == CURL_POLL_REMOVE)
        pl_poller_close(poller);
    else if (poller)
        pl_poller_set(poller, events);
    else
        curl_multi_assign(all->multi, fd,
                          pl_poller_open(&all->host->loop, fd, events, on_ready, all));
    return 0;
}

static int set_timer(CURLM *multi, long milliseconds, void *context)
{
    (void)multi;
    pl_transfers *all = context;
    pl_timers *timers = &all->host->timers;
    if (milliseconds < 0)
        pl_timer_stop(timers, &all->timer);
    else
        pl_timer_start(timers, &all->timer,
                       pl_timers_now(timers) + (uint64_t)milliseconds * PL_TICKS_PER_MILLISECOND);
    return 0;
}

static void release_transfers(pl_resource *resource)
{
    pl_transfers *all = PL_CONTAINER(resource, pl_transfers, resource);
    curl_multi_cleanup(all->multi);
    pl_timer_stop(&all->host->timers, &all->timer);
    free(all);
}

static void start_curl(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

static pl_transfers *transfers_of(pl_host *host)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pl_resource *found = pl_resources_find(&host->resources, release_transfers);
    if (found)
        return PL_CONTAINER(found, pl_transfers, resource);
    pthread_once(&once, start_curl);
    pl_transfers *all = malloc(sizeof *all);
    CURLM *multi = all ? curl_multi_init() : NULL;
    if (!multi) {
        free(all);
        return NULL;
    }
    *all = (pl_transfers){.resource.release = release_transfers,
                          .host = host,
                          .multi = multi,
                          .timer.fire = on_timer};
    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(multi, CURLMOPT_SOCKETDATA, all);
    curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(multi, CURLMOPT_TIMERDATA, all);
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, (long)MOST_KEPT_CONNECTIONS);
    pl_list_append(&host->resources, &all->resource.link);
    return all;
}

static int keep_from_children(void *context, curl_socket_t fd, curlsocktype purpose)
{
    (void)context;
    (void)purpose;
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    return CURL_SOCKOPT_OK;
}

int pl_transfer_open(pl_host *host, pl_transfer *transfer, pl_error *err)
{
    transfer->all = transfers_of(host);
    transfer->easy = transfer->all ? curl_easy_init() : NULL;
    if (!transfer->easy)
        return pl_fail(err, -ENOMEM, "out of memory");
    curl_easy_setopt(transfer->easy, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(transfer->easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(transfer->easy, CURLOPT_SOCKOPTFUNCTION, keep_from_children);
    return 0;
}

int pl_transfer_start(pl_transfer *transfer, pl_error *err)
{
    CURLMcode code = curl_multi_add_handle(transfer->all->multi, transfer->easy);
    return code == CURLM_OK ? 0 : pl_fail(err, -ENOMEM, "%s", curl_multi_strerror(code));
}

void pl_transfer_close(pl_transfer *transfer)
{
    if (!transfer->easy)
        return;
    curl_multi_remove_handle(transfer->all->multi, transfer->easy);
    curl_easy_cleanup(transfer->easy);
}
