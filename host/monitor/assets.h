/* The page's files, compiled in by layer.cmake so that the monitor works offline. */
#ifndef PL_MONITOR_ASSETS_H
#define PL_MONITOR_ASSETS_H

#include <stddef.h>

typedef struct pl_asset {
    const char *name;
    const unsigned char *bytes;
    size_t size;
} pl_asset;

/* Ends with a NULL name. */
extern const pl_asset pl_assets[];

#endif
