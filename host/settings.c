/* MCA parameters: Tutti's own, and the stock ones that it honours. */
#include <stdio.h>

#include "host/compat.h"
#include "host/start_up.h"

#include "opal/mca/base/mca_base_var.h"
#include "opal/mca/base/mca_base_var_group.h"

struct tutti_settings tutti_host_settings;

static char* inline_rules;
static char* rules_filename;

static bool add(const char* name, mca_base_var_type_t type, mca_base_var_info_lvl_t level, void* storage,
                const char* help) {
  return mca_base_component_var_register(&mca_coll_tutti_component.collm_version, name, help, type, NULL, 0,
                                         0, level, MCA_BASE_VAR_SCOPE_READONLY, storage) >= 0;
}

int tutti_host_register_settings(void) {
  struct tutti_settings* own = &tutti_host_settings;
  *own = (struct tutti_settings){.priority = 45, .shared_memory = "8M", .stall = 300};
  inline_rules = rules_filename = NULL;
  const bool registered =
      add("rules_filename", MCA_BASE_VAR_TYPE_STRING, OPAL_INFO_LVL_3, &rules_filename,
          "Rule file, in Tutti's language or any of Open MPI's formats. coll_tuned_dynamic_rules_filename "
          "works too") &&
      add("rules", MCA_BASE_VAR_TYPE_STRING, OPAL_INFO_LVL_3, &inline_rules,
          "Rules given inline, ahead of any file, such as 'allreduce bytes=1M.. -> ring; bcast -> knomial "
          "radix=4'") &&
      add("trace", MCA_BASE_VAR_TYPE_BOOL, OPAL_INFO_LVL_3, &own->trace,
          "Print each distinct decision of each communicator, with its rule, on stderr") &&
      add("profile", MCA_BASE_VAR_TYPE_STRING, OPAL_INFO_LVL_3, &own->profile,
          "Write a profile of the job's collectives to this file at MPI_Finalize; read it with 'tutti "
          "report'. %j in the name is the job's id, and %p the process's") &&
      add("learned", MCA_BASE_VAR_TYPE_STRING, OPAL_INFO_LVL_3, &own->learned,
          "Write the algorithms that 'auto' has found fastest to this rule file at MPI_Finalize") &&
      add("reproducible", MCA_BASE_VAR_TYPE_BOOL, OPAL_INFO_LVL_3, &own->reproducible,
          "Make reductions give the same bits for the same number of ranks, however they are placed") &&
      add("check", MCA_BASE_VAR_TYPE_BOOL, OPAL_INFO_LVL_3, &own->check,
          "Compare the arguments of every call across all ranks before data moves") &&
      add("stall", MCA_BASE_VAR_TYPE_UNSIGNED_INT, OPAL_INFO_LVL_3, &own->stall,
          "Report a collective that has waited for so many seconds, and who is missing; 0 is never") &&
      add("strict", MCA_BASE_VAR_TYPE_BOOL, OPAL_INFO_LVL_3, &own->strict,
          "Stop the job if its rules have an error, instead of running without the faulty source") &&
      add("shared_memory", MCA_BASE_VAR_TYPE_STRING, OPAL_INFO_LVL_6, &own->shared_memory,
          "Most shared memory for each rank, from 64K to 1G. What does not fit travels as messages; 0 uses "
          "only messages") &&
      add("priority", MCA_BASE_VAR_TYPE_INT, OPAL_INFO_LVL_6, &own->priority,
          "Priority among coll components. 45 is over tuned and han, and under sync");
  return registered ? OMPI_SUCCESS : OMPI_ERROR;
}

static char* value_of(int index) {
  const mca_base_var_t* variable = NULL;
  const void* storage = NULL;
  mca_base_var_source_t source = MCA_BASE_VAR_SOURCE_DEFAULT;
  if (mca_base_var_get(index, &variable) != OPAL_SUCCESS ||
      mca_base_var_get_value(index, &storage, &source, NULL) != OPAL_SUCCESS ||
      source == MCA_BASE_VAR_SOURCE_DEFAULT) {
    return NULL;
  }
  char number[32];
  switch (variable->mbv_type) {
    case MCA_BASE_VAR_TYPE_STRING: {
      const char* text = *(char* const*)storage;
      return text == NULL || *text == '\0' ? NULL : strdup(text);
    }
    case MCA_BASE_VAR_TYPE_BOOL: snprintf(number, sizeof number, "%d", *(const bool*)storage); break;
    case MCA_BASE_VAR_TYPE_INT: snprintf(number, sizeof number, "%d", *(const int*)storage); break;
    case MCA_BASE_VAR_TYPE_UNSIGNED_INT:
      snprintf(number, sizeof number, "%u", *(const unsigned*)storage);
      break;
    case MCA_BASE_VAR_TYPE_SIZE_T: snprintf(number, sizeof number, "%zu", *(const size_t*)storage); break;
    default: return NULL;
  }
  return strdup(number);
}

char* tutti_host_setting(const char* component, const char* name) {
  const int known = mca_base_var_find("ompi", "coll", component, name);
  if (known >= 0) return value_of(known);
  /* Its component is absent or too old, and Open MPI reads the environment and files only for registered
   * names. */
  char* storage = NULL;
  const int index = mca_base_var_register("ompi", "coll", component, name, NULL, MCA_BASE_VAR_TYPE_STRING,
                                          NULL, 0, MCA_BASE_VAR_FLAG_INTERNAL, OPAL_INFO_LVL_9,
                                          MCA_BASE_VAR_SCOPE_READONLY, &storage);
  char* value = value_of(index);
  mca_base_var_deregister(index);
  return value;
}

int tutti_host_writable_setting(const char* component, const char* name) {
  const mca_base_var_t* variable = NULL;
  const int index = mca_base_var_find("ompi", "coll", component, name);
  if (index < 0 || mca_base_var_get(index, &variable) != OPAL_SUCCESS) return -1;
  const bool is_writable = (variable->mbv_flags & MCA_BASE_VAR_FLAG_SETTABLE) != 0;
  return is_writable && variable->mbv_type == MCA_BASE_VAR_TYPE_INT ? index : -1;
}

int tutti_host_read_setting(int handle) {
  const int* value = NULL;
  return mca_base_var_get_value(handle, &value, NULL, NULL) == OPAL_SUCCESS ? *value : 0;
}

void tutti_host_list_settings(const char* component, void (*note)(void* owner, const char* name),
                              void* owner) {
  const mca_base_var_group_t* group = NULL;
  const int index = mca_base_var_group_find("ompi", "coll", component);
  if (index < 0 || mca_base_var_group_get(index, &group) != OPAL_SUCCESS) return;
  const int* members = OPAL_VALUE_ARRAY_GET_BASE(&group->group_vars, int);
  for (size_t i = 0; i < group->group_vars.array_size; ++i) {
    const mca_base_var_t* variable = NULL;
    if (mca_base_var_get(members[i], &variable) == OPAL_SUCCESS &&
        variable->mbv_source != MCA_BASE_VAR_SOURCE_DEFAULT) {
      note(owner, variable->mbv_variable_name);
    }
  }
}

bool tutti_host_monitors_messages(void) {
  const int* level = NULL;
  const int index = mca_base_var_find("ompi", "pml", "monitoring", "enable");
  return mca_base_var_get_value(index, &level, NULL, NULL) == OPAL_SUCCESS && *level != 0;
}

void tutti_host_hide_rule_file(const char* component) {
  char** storage = NULL;
  const int index = mca_base_var_find("ompi", "coll", component, "dynamic_rules_filename");
  if (mca_base_var_get_value(index, &storage, NULL, NULL) != OPAL_SUCCESS) return;
  free(*storage);
  *storage = NULL;
}
