/* Whether this process's Open MPI is the one that the component was built for. */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* How it differs, or NULL. If it does, the component must not touch Open MPI's structures. */
const char* tutti_host_misfit(void);
/* Whether tutti_host_publish and tutti_host_fetch work all the same. */
bool tutti_host_can_tell_others(void);

/* In the engine: publishes a card that makes the job's other processes step aside. */
bool tutti_decline_job(const char* reason);
/* Whether no lower rank has done that. */
bool tutti_is_first_to_decline(uint32_t rank);

#ifdef __cplusplus
}
#endif
