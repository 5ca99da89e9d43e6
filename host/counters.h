/* Counts of calls and bytes, which tools read as MPI_T performance variables. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

struct tutti_counters {
  unsigned long long calls;
  unsigned long long bytes;
};

/* By Open MPI's id of the collective. */
__attribute__((visibility("hidden"))) extern struct tutti_counters tutti_host_counters[];

void tutti_host_register_counters(void);

#ifdef __cplusplus
}
#endif
