/* The one symbol that Open MPI looks for. */
#include <stdio.h>

#include "host/compat.h"
#include "host/counters.h"
#include "host/doctor.h"
#include "host/fit.h"

static const char* misfit;

/* From the launcher, since Open MPI's own record is in a structure that may not fit. -1 outside a job. */
static int launched_rank(void) { return atoi(getenv("PMIX_RANK") ?: getenv("PMI_RANK") ?: "-1"); }

void tutti_diagnose(tutti_note_finding* note, void* reader) {
  if (misfit == nullptr) {
    note(reader, "Fit", "yes: built for this Open MPI", "");
    return tutti_diagnose_job(note, reader);
  }
  char finding[1024];
  snprintf(finding, sizeof finding, "no: %s", misfit);
  note(reader, "Fit", finding, "build Tutti again, with configure OMPI_INFO=<this Open MPI's ompi_info>");
}

static void report_misfit(void) {
  fprintf(stderr,
          "tutti: %s; stepping aside. Build Tutti again, with configure OMPI_INFO=<this Open MPI's "
          "ompi_info>.\n",
          misfit);
}

/* Other hosts may have the right Open MPI, and their ranks must step aside too. */
static int open_as_misfit(void) {
  const int rank = launched_rank();
  if (rank >= 0 && tutti_host_can_tell_others() && tutti_decline_job(misfit)) return OMPI_SUCCESS;
  if (rank == 0) report_misfit();
  return OMPI_ERR_NOT_AVAILABLE;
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
  misfit = tutti_host_misfit();
  if (misfit != nullptr) {
    if (launched_rank() < 0) report_misfit();
    /* It withdraws later: a failure here would stop a job that names Tutti in --mca coll. */
    return OMPI_SUCCESS;
  }
  move_to_front();
  tutti_host_register_counters();
  return tutti_host_register_settings();
}

static int open_component(void) {
  if (misfit != nullptr) return open_as_misfit();
  tutti_open_job(&tutti_host_settings);
  return OMPI_SUCCESS;
}

static int close_component(void) {
  if (misfit == nullptr) tutti_close_job();
  return OMPI_SUCCESS;
}

static int init_query(bool progress_threads, bool mpi_threads) {
  (void)progress_threads;
  (void)mpi_threads;
  if (misfit == nullptr) return OMPI_SUCCESS;
  if (tutti_is_first_to_decline(launched_rank())) report_misfit();
  return OMPI_ERR_NOT_AVAILABLE;
}

__attribute__((visibility("default"))) mca_coll_base_component_t mca_coll_tutti_component = {
    .collm_version = {TUTTI_COLL_VERSION, .mca_component_name = "tutti",
                      MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION,
                                            OMPI_RELEASE_VERSION),
                      .mca_open_component = open_component, .mca_close_component = close_component,
                      .mca_register_component_params = register_component},
    .collm_init_query = init_query,
    .collm_comm_query = tutti_host_query};
