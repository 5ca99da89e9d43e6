/* A coll component that pretends that Open MPI has found an accelerator. */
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
