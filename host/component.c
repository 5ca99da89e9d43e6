/* The one symbol that Open MPI looks for. */
#include <stdio.h>

#include "host/compat.h"
#include "host/counters.h"
#include "host/fit.h"

static bool fits_host;

/* Open MPI's own record of the rank is in a structure that may not fit either. */
static bool is_first_rank(void) {
  const char* rank = getenv("PMIX_RANK") ?: getenv("PMI_RANK");
  return rank == nullptr || strcmp(rank, "0") == 0;
}

/* Components open in list order. Tutti must come first, to hide a native rule file from the stock ones. */
static void move_to_front(void) {
  opal_list_t* components = &ompi_coll_base_framework.framework_components;
  mca_base_component_list_item_t* item = NULL;
  OPAL_LIST_FOREACH(item, components, mca_base_component_list_item_t) {
    if (item->cli_component != &mca_coll_tutti_component.collm_version) continue;
    opal_list_remove_item(components, &item->super);
    opal_list_prepend(components, &item->super);
    return;
  }
}

static int register_component(void) {
  const char* misfit = tutti_host_misfit();
  fits_host = misfit == nullptr;
  if (!fits_host) {
    if (is_first_rank()) {
      fprintf(stderr,
              "tutti: %s; stepping aside. Build Tutti again, with configure OMPI_INFO=<this Open MPI's "
              "ompi_info>.\n",
              misfit);
    }
    /* Opening fails instead: a failure here would stop a job that names Tutti in --mca coll. */
    return OMPI_SUCCESS;
  }
  move_to_front();
  tutti_host_register_counters();
  return tutti_host_register_settings();
}

static int open_component(void) {
  if (!fits_host) return OMPI_ERR_NOT_AVAILABLE;
  tutti_open_job(&tutti_host_settings);
  return OMPI_SUCCESS;
}

static int close_component(void) {
  if (fits_host) tutti_close_job();
  return OMPI_SUCCESS;
}

static int init_query(bool progress_threads, bool mpi_threads) {
  (void)progress_threads;
  (void)mpi_threads;
  return OMPI_SUCCESS;
}

__attribute__((visibility("default"))) mca_coll_base_component_t mca_coll_tutti_component = {
    .collm_version = {TUTTI_COLL_VERSION, .mca_component_name = "tutti",
                      MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION,
                                            OMPI_RELEASE_VERSION),
                      .mca_open_component = open_component, .mca_close_component = close_component,
                      .mca_register_component_params = register_component},
    .collm_init_query = init_query,
    .collm_comm_query = tutti_host_query};
