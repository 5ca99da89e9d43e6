/* Open MPI's structures change between patch releases and with configure options. */
#include "host/fit.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

#include "host/compat.h"

#include "ompi/mca/pml/base/base.h"
#include "ompi/mca/topo/base/base.h"
#include "opal/datatype/opal_convertor.h"
#include "opal/mca/base/mca_base_pvar.h"
#include "opal/mca/base/mca_base_var_group.h"
#include "opal/mca/btl/base/base.h"
#include "opal/mca/patcher/base/base.h"
#if OMPI_MAJOR_VERSION == 4
#include "ompi/mca/rte/rte.h"
#include "opal/mca/pmix/pmix.h"
#else
#include "opal/mca/accelerator/base/base.h"
#endif

struct structure {
  const char* name;
  size_t size; /* in the headers */
  const opal_class_t* class;
  const void* variable;
};

#define CLASS(type) {#type, sizeof(type), .class = OBJ_CLASS(type)}
#define VARIABLE(name) {#name, sizeof(name), .variable = &(name)}

/* What it takes to exchange data through PMIx. */
static const struct structure for_pmix[] = {
    VARIABLE(opal_process_info),
#if OMPI_MAJOR_VERSION == 4
    CLASS(opal_list_t),
    CLASS(opal_value_t),
    VARIABLE(opal_pmix),
    VARIABLE(ompi_process_info),
#endif
    {},
};

/* All else that this folder reads or embeds, also through Open MPI's inline functions and macros. */
static const struct structure for_the_rest[] = {
    CLASS(opal_object_t),
    CLASS(opal_list_t),
    CLASS(opal_list_item_t),
    CLASS(opal_pointer_array_t),
    CLASS(opal_convertor_t),
    CLASS(opal_datatype_t),
    CLASS(opal_infosubscriber_t),
    CLASS(mca_base_component_list_item_t),
    CLASS(mca_base_pvar_t),
    CLASS(mca_base_var_group_t),
    CLASS(mca_base_var_t),
    CLASS(mca_btl_base_selected_module_t),
    CLASS(mca_coll_base_module_t),
    CLASS(mca_topo_base_comm_dist_graph_2_2_0_t),
    CLASS(mca_topo_base_module_t),
    CLASS(ompi_coll_base_nbc_request_t),
    CLASS(ompi_communicator_t),
    CLASS(ompi_datatype_t),
    CLASS(ompi_group_t),
    CLASS(ompi_op_t),
    CLASS(opal_proc_t),
    CLASS(ompi_request_t),
    VARIABLE(mca_pml),
    VARIABLE(mca_pml_base_selected_component),
    VARIABLE(ompi_coll_base_framework),
    VARIABLE(opal_datatype_basicDatatypes),
    VARIABLE(opal_patcher_base_framework),
    VARIABLE(ompi_op_ddt_map),
    VARIABLE(ompi_request_functions),
#if OMPI_MAJOR_VERSION >= 5
    CLASS(opal_cstring_t),
    VARIABLE(opal_accelerator),
    VARIABLE(opal_accelerator_base_selected_component),
#endif
    {},
};

/* 0 if this Open MPI lacks it. A class knows its size, and the symbol table has a variable's. */
static size_t size_in_host(const struct structure* structure) {
  if (structure->class != nullptr) return structure->class->cls_sizeof;
  Dl_info place;
  const ElfW(Sym)* symbol = nullptr;
  const bool found =
      dladdr1(structure->variable, &place, (void**)&symbol, RTLD_DL_SYMENT) && symbol != nullptr;
  return found ? symbol->st_size : 0;
}

static const struct structure* first_that_differs(const struct structure* list) {
  for (; list->name != nullptr; ++list) {
    if (size_in_host(list) != list->size) return list;
  }
  return nullptr;
}

/* "Open MPI v4.1.4" */
static const char* host_release(void) {
  static char release[MPI_MAX_LIBRARY_VERSION_STRING];
  int length = 0;
  PMPI_Get_library_version(release, &length);
  release[strcspn(release, ",")] = '\0';
  return release;
}

#define SPELL(number) #number
#define SPELL_MACRO(macro) SPELL(macro)
#define BUILT_FOR_SERIES "Open MPI v" SPELL_MACRO(OMPI_MAJOR_VERSION) "." SPELL_MACRO(OMPI_MINOR_VERSION) "."
#define BUILT_FOR                                    \
  BUILT_FOR_SERIES SPELL_MACRO(OMPI_RELEASE_VERSION) \
  OMPI_GREEK_VERSION

const char* tutti_host_misfit(void) {
  static char difference[2 * MPI_MAX_LIBRARY_VERSION_STRING];
  if (strcmp(host_release(), BUILT_FOR) != 0) {
    snprintf(difference, sizeof difference, "built for " BUILT_FOR " but loaded into %s", host_release());
    return difference;
  }
  const struct structure* structure = first_that_differs(for_the_rest) ?: first_that_differs(for_pmix);
  if (structure == nullptr) return nullptr;
  snprintf(difference, sizeof difference,
           "built for an " BUILT_FOR " with other configure options (%s has %zu bytes here, not %zu)",
           structure->name, size_in_host(structure), structure->size);
  return difference;
}

bool tutti_host_can_tell_others(void) {
  return strncmp(host_release(), BUILT_FOR_SERIES, strlen(BUILT_FOR_SERIES)) == 0 &&
         first_that_differs(for_pmix) == nullptr;
}
