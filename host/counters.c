#include "host/counters.h"

#include "host/compat.h"
#include "host/signatures.h"

#include "opal/mca/base/mca_base_pvar.h"

struct tutti_counters tutti_host_counters[COLLCOUNT];

static int read_counter(const mca_base_pvar_t* variable, void* value, void* object) {
  (void)object;
  *(unsigned long long*)value = __atomic_load_n((const unsigned long long*)variable->ctx, __ATOMIC_RELAXED);
  return OPAL_SUCCESS;
}

/* A failure costs a tool one variable, which is no reason to do without the component. */
static void add(const char* name, const char* help, int kind, unsigned long long* counter) {
  mca_base_component_pvar_register(&mca_coll_tutti_component.collm_version, name, help, OPAL_INFO_LVL_4, kind,
                                   MCA_BASE_VAR_TYPE_UNSIGNED_LONG_LONG, NULL, MCA_BASE_VAR_BIND_NO_OBJECT,
                                   MCA_BASE_PVAR_FLAG_READONLY | MCA_BASE_PVAR_FLAG_CONTINUOUS, read_counter,
                                   NULL, NULL, counter);
}

#define ADD_COUNTERS(name, id, shape)                                                                 \
  add(#name "_calls", "This process's calls of " #name ", in all modes", MCA_BASE_PVAR_CLASS_COUNTER, \
      &tutti_host_counters[id].calls);                                                                \
  add(#name "_bytes", "The sum of the sizes of this process's calls of " #name,                       \
      MCA_BASE_PVAR_CLASS_AGGREGATE, &tutti_host_counters[id].bytes);

void tutti_host_register_counters(void) { TUTTI_COLLECTIVES(ADD_COUNTERS) }
