/* The JSON under /api/, as docs/http-api.md describes it. */
#ifndef PL_MONITOR_API_H
#define PL_MONITOR_API_H

#include "monitor/http.h"
#include "monitor/readers.h"

/* Appends one endpoint's answer. -EINVAL blames the request, -ENOENT says that what it names does
 * not exist, and -EFBIG that the answer would be too large. */
typedef int pl_api_endpoint(pl_readers *readers, const pl_http_request *request, pl_buffer *out,
                            pl_error *err);

pl_api_endpoint pl_api_sets, pl_api_providers;
pl_api_endpoint pl_api_instances, pl_api_samples, pl_api_table;

/* Answers a request for /api/`name`. */
void pl_api_answer(pl_readers *readers, const char *name, const pl_http_request *request,
                   pl_http_reply *reply);

#endif
