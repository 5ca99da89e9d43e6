/* Watches what the components of this process ask of Open MPI and of the allocator. */
#pragma once

#include <mpi.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Makes the point-to-point layer claim that it has only these tags, as UCX and OFI have few. */
void limit_tags(int largest);
/* Of the nonblocking sends since then. */
int lowest_tag_sent(void);

/* From now on, counts the calls of the operation's three-buffer functions whose target is an operand. */
void watch_operands(MPI_Op op);
int aliased_reductions(void);

/* Memory that Open MPI takes for a device's on the communicators made from now on. NULL on Open MPI 4.1. */
void* pretend_device_memory(size_t size);
void copy_pretended(void* target, const void* source, size_t size);

bool completes_requests_behind_a_release_barrier(MPI_Comm comm);

/* False under AddressSanitizer, which has an allocator of its own. */
bool can_watch_allocations(void);
/* Counts the allocations of Tutti's component from now on. The `failing`-th fails; 0 is none. */
void start_watching_allocations(int failing);
/* Returns the count. */
int stop_watching_allocations(void);

#ifdef __cplusplus
}
#endif
