/* Prometheus' text format, written piece by piece: the whole is many times the snapshot's size. */
#ifndef PL_MONITOR_EXPOSITION_H
#define PL_MONITOR_EXPOSITION_H

#include "consumer/snapshot.h"
#include "monitor/http.h"

#define PL_EXPOSITION_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* The stream takes its own share of the snapshot. Returns 0 or -ENOMEM. */
int pl_exposition_open(const pl_snapshot *snapshot, pl_http_stream *out);

#endif
