/* Where Open MPI looks for components. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* The folders, separated by colons, as the environment and the parameter files leave them. Open MPI's
 * own is named by a keyword that holds in any installation. It opens no component, so the path can still be
 * changed. The caller frees the result. */
char* tutti_host_search_path(void);

#ifdef __cplusplus
}
#endif
