/* The provider header of a kernelMode manifest. */
#ifndef PL_CODEGEN_KERNEL_H
#define PL_CODEGEN_KERNEL_H

#include "codegen/writer.h"

/* All but the banner and the include guard. */
void pl_write_kernel_definitions(pl_writer *writer);

/* The position, in its set, of the struct that holds the counter. */
uint32_t pl_kernel_struct_index(const pl_counter_set *set, const pl_counter *counter);

#endif
