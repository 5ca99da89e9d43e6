/* Components that outrank Tutti. */
#include "host/compat.h"
#include "host/signatures.h"
#include "host/start_up.h"

/* These wrap a call and pass it on. */
static const char* const wrappers[] = {"accelerator", "cuda", "monitoring", "sync", NULL};
/* These decline a communicator of several nodes, but take its parts on one node. */
static const char* const on_node_only[] = {"sm", "xhc", NULL};

static bool is_among(const char* name, const char* const* names) {
  while (*names != NULL && strcmp(*names, name) != 0) ++names;
  return *names != NULL;
}

/* Since 6.0 a module's own table stays empty, and only the communicator's tells. */
static bool offers_collectives(const mca_coll_base_module_t* module) {
  const mca_coll_base_comm_coll_t* installed = ompi_mpi_comm_world.comm.c_coll;
#define OR_HAS(function) || module->coll_##function || installed->coll_##function##_module == module
#define OR_OFFERS(name, id, shape) OR_HAS(name) OR_HAS(i##name) OR_HAS(name##_init)
  return false TUTTI_COLLECTIVES(OR_OFFERS);
#undef OR_OFFERS
#undef OR_HAS
}

void tutti_host_list_rivals(void (*note)(void* owner, const char* component, int priority), void* owner) {
  /* A priority alone says little, since a component may decline. The list has those that did not, by rank. */
  bool is_above = false;
  mca_coll_base_avail_coll_t* chosen = NULL;
  OPAL_LIST_FOREACH(chosen, ompi_mpi_comm_world.comm.c_coll->module_list, mca_coll_base_avail_coll_t) {
    const char* name = chosen->ac_component_name;
    if (is_above && !is_among(name, wrappers) && !is_among(name, on_node_only) &&
        offers_collectives(chosen->ac_module)) {
      note(owner, name, chosen->ac_priority);
    }
    is_above |= strcmp(name, "tutti") == 0;
  }
  for (const char* const* name = on_node_only; *name != NULL; ++name) {
    const int* priority = NULL;
    const int index = mca_base_var_find("ompi", "coll", *name, "priority");
    if (mca_base_var_get_value(index, &priority, NULL, NULL) == OPAL_SUCCESS && *priority > 0 &&
        *priority >= tutti_host_settings.priority) {
      note(owner, *name, *priority);
    }
  }
}
