/* A coll component that only says that it was loaded. */
#include <stdio.h>

#include "host/compat.h"

static int say_so(void) {
  puts("the foreign component was loaded");
  return OMPI_ERR_NOT_AVAILABLE;
}

__attribute__((visibility("default"))) const mca_base_component_t mca_coll_foreign_component = {
    TUTTI_COLL_VERSION, .mca_component_name = "foreign", .mca_register_component_params = say_so};
