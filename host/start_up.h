/* What start-up and the rules need from Open MPI. */
#pragma once

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* For messages that come before the first collective of a communicator. It is the same whatever tags a rank
 * has reserved. */
int tutti_host_greeting_tag(void);

/* Whether mpi_yield_when_idle will be on once MPI_Init has ended. */
bool tutti_host_will_yield(void);

/* A handle for coll_COMPONENT_NAME if it is a number that MPI_T can write, or -1. */
int tutti_host_writable_setting(const char* component, const char* name);
int tutti_host_read_setting(int handle);

/* Calls `note` with the NAME of each coll_COMPONENT_NAME that the user has set. */
void tutti_host_list_settings(const char* component, void (*note)(void* owner, const char* name),
                              void* owner);

/* Calls `note` for each component that outranks Tutti and keeps collectives from it. MPI_COMM_WORLD must have
 * its components, and Tutti must be among them. */
void tutti_host_list_rivals(void (*note)(void* owner, const char* component, int priority), void* owner);

#ifdef __cplusplus
}
#endif
