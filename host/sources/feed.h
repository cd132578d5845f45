/* Made-up input for script tests. In PL_HOST_TEST mode perf.tail and perf.listen open nothing, and
 * get only what is fed here.
 *
 * Handlers run before these calls return, so they must not be made from within a script's Lua. Only
 * if a handler waits or rests does the input after it stay queued, as it would in a real host: it
 * is delivered as the clock advances, to the next version if there is a reload first.
 * Both return how many handlers follow the source (with 0 the input is dropped), or -ENOMEM. */
#ifndef PL_SOURCES_FEED_H
#define PL_SOURCES_FEED_H

#include <stddef.h>

#include "sources/source.h"

/* What perf.tail and perf.listen follow in a host that is only checked or tested. */
extern const pl_source_kind pl_fed_log_kind, pl_fed_socket_kind;

/* Appends bytes to the log at `path`, for every perf.tail whose glob matches or equals it. A line
 * is delivered once its "\n" has been fed. */
int pl_feed_log(pl_host *host, const char *path, const char *bytes, size_t size);

/* Sends one datagram to `address`, spelled as it was for perf.listen. */
int pl_feed_datagram(pl_host *host, const char *address, const char *bytes, size_t size);

#endif
