/* Schemas as bytes: in a provider's catalog, in a ctrpp header, and as installed by lodctr. */
#ifndef PL_WIRE_SCHEMA_CODEC_H
#define PL_WIRE_SCHEMA_CODEC_H

#include <stddef.h>

#include "base/buffer.h"
#include "base/error.h"
#include "schema/schema.h"

/* Each appends a self-contained, versioned encoding with all translations: of the whole provider,
 * or of the provider with this one set. */
void pl_schema_encode(const pl_schema *schema, pl_buffer *out);
void pl_counter_set_encode(const pl_counter_set *set, pl_buffer *out);

/* Trusts nothing in `bytes`, and keeps no pointer to them. The caller frees *out. Returns -EBADMSG
 * if they are damaged, -EPROTONOSUPPORT if their version is too new, or -ENOMEM. */
int pl_schema_decode(const void *bytes, size_t length, pl_schema **out, pl_error *err);

#endif
