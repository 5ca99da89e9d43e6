/* What the files that a job writes at its end need from Open MPI. */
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

/* Passes on the level of each MPI_Pcontrol, or with NULL stops that. */
void tutti_host_watch_pcontrol(void (*control)(int level));

uint32_t tutti_host_job_id(void);
/* Whether MPI_Comm_spawn started this job. */
bool tutti_host_is_spawned(void);

#ifdef __cplusplus
}
#endif
