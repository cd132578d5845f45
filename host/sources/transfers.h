/* libcurl's multi interface on the host's loop. */
#ifndef PL_SOURCES_TRANSFERS_H
#define PL_SOURCES_TRANSFERS_H

#include <curl/curl.h>

#include "runtime/host_impl.h"

typedef struct pl_transfer {
    CURL *easy;
    void (*done)(struct pl_transfer *transfer, CURLcode result); /* may close it */
    struct pl_transfers *all;
} pl_transfer;

/* Makes `easy`, for the caller to set its options. Close the transfer even if this fails. */
int pl_transfer_open(pl_host *host, pl_transfer *transfer, pl_error *err);
int pl_transfer_start(pl_transfer *transfer, pl_error *err);

/* At any stage. Close each before the host. */
void pl_transfer_close(pl_transfer *transfer);

#endif
