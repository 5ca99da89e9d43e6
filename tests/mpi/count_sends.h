/* Counts the non-persistent sends that this process hands to Open MPI's point-to-point layer, whichever
 * component makes them. Open MPI's own monitoring cannot be read while a job runs. */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* From now on, a message to rank r of any communicator adds 1 to counts[r]. Call it once, after MPI_Init. */
void count_sends_in(uint64_t* counts);

#ifdef __cplusplus
}
#endif
