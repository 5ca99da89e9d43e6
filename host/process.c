/* This process, its job and the progress loop. */
#include <unistd.h>

#include "host/accelerator.h"
#include "host/compat.h"
#include "host/start_up.h"

#include "ompi/mca/coll/base/coll_tags.h"
#include "ompi/runtime/params.h"
#include "opal/mca/hwloc/base/base.h"
#include "opal/runtime/opal_params.h"
#include "opal/runtime/opal_progress.h"
#if OMPI_MAJOR_VERSION == 4
#include "ompi/mca/rte/rte.h"
#include "opal/mca/pmix/pmix.h"
#else
#include "ompi/runtime/ompi_rte.h"
#include "opal/mca/pmix/pmix-internal.h"
#endif

/* Smaller nodes are flat anyway, so they are spared loading the topology. */
enum { fewest_ranks_for_a_tree = 5 };

static int16_t only_object(hwloc_const_cpuset_t binding, hwloc_obj_type_t type) {
  hwloc_obj_t object = NULL;
  while ((object = hwloc_get_next_obj_by_type(opal_hwloc_topology, type, object)) != NULL) {
    if (hwloc_bitmap_isincluded(binding, object->cpuset)) return (int16_t)object->logical_index;
  }
  return -1;
}

static void find_domain(struct tutti_host_process* process) {
  process->package = process->numa = process->cache = -1;
  if (process->ranks_on_node < fewest_ranks_for_a_tree || opal_hwloc_base_get_topology() != OPAL_SUCCESS)
    return;
  hwloc_cpuset_t binding = hwloc_bitmap_alloc();
  if (binding != NULL && hwloc_get_cpubind(opal_hwloc_topology, binding, HWLOC_CPUBIND_THREAD) == 0) {
    process->package = only_object(binding, HWLOC_OBJ_PACKAGE);
    process->numa = only_object(binding, HWLOC_OBJ_NUMANODE);
    process->cache = only_object(binding, HWLOC_OBJ_L3CACHE);
  }
  hwloc_bitmap_free(binding);
}

static uint64_t own_node_id(void) {
  uint32_t id = 0;
  uint32_t* address = &id;
  int status = 0;
#if OMPI_MAJOR_VERSION == 4
  OPAL_MODEX_RECV_VALUE_OPTIONAL(status, OPAL_PMIX_NODEID, &OPAL_PROC_MY_NAME, &address, OPAL_UINT32);
#else
  OPAL_MODEX_RECV_VALUE_OPTIONAL(status, PMIX_NODEID, &OPAL_PROC_MY_NAME, &address, PMIX_UINT32);
#endif
  if (status == OPAL_SUCCESS) return id;
  /* Launchers without PMIx have no node ids. */
  uint64_t hash = 14695981039346656037U;
  for (const char* letter = opal_process_info.nodename; *letter != '\0'; ++letter)
    hash = (hash ^ (unsigned char)*letter) * 1099511628211U;
  return hash;
}

static const char* why_unsupported(void) {
#if OPAL_ENABLE_HETEROGENEOUS_SUPPORT
  if (true) return "Open MPI was built for heterogeneous jobs";
#endif
  if (tutti_host_may_miss_device_buffers())
    return "UCX or PSM can reach a GPU whose memory Open MPI cannot recognise";
#if OMPI_MAJOR_VERSION >= 5 && OPAL_ENABLE_FT_MPI
  if (ompi_ftmpi_enabled) return "fault tolerance is on";
#endif
  return NULL;
}

void tutti_host_describe_process(struct tutti_host_process* process) {
  process->rank = OPAL_PROC_MY_NAME.vpid;
  process->job_size = ompi_process_info.num_procs;
  process->ranks_on_node = ompi_process_info.num_local_peers + 1;
  process->host_name = opal_process_info.nodename;
  process->node_id = own_node_id();
  process->unsupported = why_unsupported();
  find_domain(process);
}

bool tutti_host_publish(const char* key, const void* data, size_t size) {
  int status = 0;
#if OMPI_MAJOR_VERSION == 4
  OPAL_MODEX_SEND_STRING(status, OPAL_PMIX_GLOBAL, (char*)key, data, size);
#else
  OPAL_MODEX_SEND_STRING(status, PMIX_GLOBAL, key, data, size);
#endif
  return status == OPAL_SUCCESS;
}

/* A process that lacks Tutti shows only as a time-out. Without a fence in MPI_Init, so does one that is late.
 */
static int patience_seconds(void) { return opal_pmix_base_async_modex && ompi_async_mpi_init ? 300 : 5; }

#if OMPI_MAJOR_VERSION == 4
static void* fetch(const opal_process_name_t* name, const char* key, bool asks_server,
                   enum tutti_host_patience patience, size_t* size) {
  const bool waits = patience == TUTTI_UNTIL_IT_COMES; /* this server knows the other nodes without asking */
  opal_list_t directives;
  OBJ_CONSTRUCT(&directives, opal_list_t);
  opal_value_t* directive = OBJ_NEW(opal_value_t);
  directive->key = strdup(waits ? OPAL_PMIX_TIMEOUT : asks_server ? OPAL_PMIX_IMMEDIATE : OPAL_PMIX_OPTIONAL);
  directive->type = waits ? OPAL_INT : OPAL_BOOL;
  if (waits) directive->data.integer = patience_seconds();
  if (!waits) directive->data.flag = true;
  opal_list_append(&directives, &directive->super);
  opal_value_t* value = NULL;
  void* data = NULL;
  if (opal_pmix.get(name, key, &directives, &value) == OPAL_SUCCESS && value != NULL) {
    data = value->data.bo.bytes;
    *size = value->data.bo.size;
    value->data.bo.bytes = NULL;
    OBJ_RELEASE(value);
  }
  OPAL_LIST_DESTRUCT(&directives);
  return data;
}
#else
static void* fetch(const opal_process_name_t* name, const char* key, bool asks_server,
                   enum tutti_host_patience patience, size_t* size) {
  const bool waits = patience != TUTTI_NOT_AT_ALL;
  pmix_proc_t process;
  OPAL_PMIX_CONVERT_NAME(&process, name);
  pmix_info_t directive;
  const int seconds = patience == TUTTI_BRIEFLY ? 1 : patience_seconds();
  PMIx_Info_load(&directive,
                 waits         ? PMIX_TIMEOUT
                 : asks_server ? PMIX_IMMEDIATE
                               : PMIX_OPTIONAL,
                 waits ? &seconds : NULL, waits ? PMIX_INT : PMIX_BOOL);
  pmix_value_t* value = NULL;
  void* data = NULL;
  if (PMIx_Get(&process, key, &directive, 1, &value) == PMIX_SUCCESS && value != NULL) {
    data = value->data.bo.bytes;
    *size = value->data.bo.size;
    value->data.bo.bytes = NULL;
    PMIX_VALUE_RELEASE(value);
  }
  PMIX_INFO_DESTRUCT(&directive);
  return data;
}
#endif

void* tutti_host_fetch(uint32_t rank, const char* key, enum tutti_host_patience patience, size_t* size) {
  const opal_process_name_t name = {.jobid = OPAL_PROC_MY_NAME.jobid, .vpid = rank};
  return fetch(&name, key, false, TUTTI_NOT_AT_ALL, size) ?: fetch(&name, key, true, patience, size);
}

/* To the stock components, these messages look like a first allgather. */
int tutti_host_greeting_tag(void) { return MCA_COLL_BASE_TAG_ALLGATHER; }

void tutti_host_stop_job(void) {
  ompi_rte_abort(1, NULL);
  _exit(1);
}

bool tutti_host_uses_threads(void) { return opal_using_threads(); }

#if OMPI_MAJOR_VERSION == 4
extern bool ompi_mpi_yield_when_idle; /* exported, but in no header */
#endif

bool tutti_host_will_yield(void) { return ompi_mpi_yield_when_idle; }

static bool is_yield_held_back = false;

bool tutti_host_yields_when_idle(void) { return opal_progress_yield_when_idle || is_yield_held_back; }

void tutti_host_progress(bool may_yield) {
  /* The setting is global, so it cannot be touched among threads. */
  if (may_yield || !opal_progress_yield_when_idle || opal_using_threads()) {
    opal_progress();
    return;
  }
  is_yield_held_back = true;
  opal_progress_yield_when_idle = false;
  opal_progress();
  opal_progress_yield_when_idle = true;
  is_yield_held_back = false;
}

void tutti_host_add_progress(int (*callback)(void)) { opal_progress_register(callback); }
void tutti_host_remove_progress(int (*callback)(void)) { opal_progress_unregister(callback); }
