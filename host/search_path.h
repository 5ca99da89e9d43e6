/* Where Open MPI looks for components. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* The folders, separated by colons, as the environment and the parameter files leave them. Open MPI's
 * own is named by a keyword that holds in any installation. It opens no component, so the path can still be
 * changed. The caller frees the result. */
char* tutti_host_search_path(void);

/* `tutti run` sets this variable, and the component then says so if it does not serve the job. */
static const char started_by_tutti_run[] = "TUTTI_RUN";

#ifdef __cplusplus
}
#endif
