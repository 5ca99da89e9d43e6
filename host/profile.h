/* What the profile needs from Open MPI. */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Calls `finish` in MPI_Finalize, after the program's own clean-up and while messages still work. A job that
 * uses only Sessions never gets there. */
void tutti_host_watch_finalize(void (*finish)(void* owner), void* owner);
void tutti_host_unwatch_finalize(void);

/* Blocking, in MPI_COMM_WORLD and out of the program's sight. */
bool tutti_host_send_to(uint32_t rank, const void* data, size_t size);
bool tutti_host_receive_from(uint32_t rank, void* data, size_t size);

/* Empty unless it is MPI_COMM_WORLD or the program has named it. */
const char* tutti_host_name_of(MPI_Comm comm);

/* The job's id if MPI_Comm_spawn started it, or else 0. */
uint32_t tutti_host_spawned_job(void);

#ifdef __cplusplus
}
#endif
