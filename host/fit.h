/* Whether this process's Open MPI is the one that the component was built for. */
#pragma once

/* How it differs, or NULL. If it does, nothing else in this folder may run. */
const char* tutti_host_misfit(void);
