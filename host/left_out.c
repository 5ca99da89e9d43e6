/* Open MPI does not load a coll component that the `coll` parameter leaves out. This component of the hook
 * framework is loaded all the same, and says that Tutti is not in use. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "ompi_config.h"

#include "mpi.h"
#include "ompi/mca/hook/hook.h"
#include "opal/mca/base/mca_base_var.h"

static bool names_tutti(const char* list) {
  for (; *list != '\0'; list += strcspn(list, ","), list += strspn(list, ",")) {
    if (strcspn(list, ",") == strlen("tutti") && strncmp(list, "tutti", strlen("tutti")) == 0) return true;
  }
  return false;
}

/* Open MPI reads the environment and its files only for registered names. */
static void read_setting(const char* name, mca_base_var_type_t type, void* storage) {
  mca_base_var_deregister(mca_base_var_register("ompi", "coll", "tutti", name, NULL, type, NULL, 0, 0,
                                                OPAL_INFO_LVL_9, MCA_BASE_VAR_SCOPE_READONLY, storage));
}

static void report_if_left_out(int argc, char** argv, int requested, int* provided) {
  (void)argc;
  (void)argv;
  (void)requested;
  (void)provided;
  const char* const* list = NULL;
  const int index = mca_base_var_find("ompi", "coll", NULL, NULL);
  if (mca_base_var_get_value(index, &list, NULL, NULL) != OPAL_SUCCESS || *list == NULL) return;
  /* A list that starts with ^ excludes Tutti only by naming it. */
  if (**list == '\0' || **list == '^' || names_tutti(*list)) return;

  int priority = 0;
  bool is_strict = false;
  read_setting("priority", MCA_BASE_VAR_TYPE_INT, &priority);
  read_setting("strict", MCA_BASE_VAR_TYPE_BOOL, &is_strict);
  if (priority < 0) return;

  int rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) {
    fprintf(stderr,
            "tutti: the MCA parameter coll=%s leaves Tutti out, so its rules do not apply. Add tutti to the "
            "list, or set coll_tutti_priority=-1 to turn it off.\n%s",
            *list, is_strict ? "tutti: coll_tutti_strict is set.\ntutti: stopping the job.\n" : "");
  }
  if (!is_strict) return;
  /* The launcher needs a moment to forward the message, and the others must not end the job before that. */
  usleep(rank == 0 ? 100'000 : 10'000'000);
  PMPI_Abort(MPI_COMM_WORLD, 1);
}

__attribute__((visibility("default"))) const ompi_hook_base_component_t mca_hook_tutti_component = {
    .hookm_version = {OMPI_HOOK_BASE_VERSION_1_0_0, .mca_component_name = "tutti",
                      MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION,
                                            OMPI_RELEASE_VERSION)},
    .hookm_mpi_init_bottom = report_if_left_out};
