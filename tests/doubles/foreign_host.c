/* Makes this Open MPI look like one that Tutti must not serve. As a coll component it pretends that an
 * accelerator is active; preloaded, that Open MPI has another version. */
#include <stdio.h>
#include <string.h>

#include "host/compat.h"

#if OMPI_MAJOR_VERSION == 4
#include "opal/runtime/opal_params.h"
#else
#include "opal/mca/accelerator/base/base.h"
#endif

/* Every component registers before any is opened. */
static int activate_accelerator(void) {
#if OMPI_MAJOR_VERSION == 4
  opal_cuda_support = true;
#else
  strcpy(opal_accelerator_base_selected_component.base_version.mca_component_name, "double");
#endif
  return OMPI_ERR_NOT_AVAILABLE;
}

__attribute__((visibility("default"))) const mca_base_component_t mca_coll_foreign_component = {
    TUTTI_COLL_VERSION, .mca_component_name = "foreign",
    .mca_register_component_params = activate_accelerator};

int PMPI_Get_library_version(char* version, int* length) {
  *length = snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "Open MPI v9.9.9, package: a double");
  return MPI_SUCCESS;
}
