/* Communicators and their messages. */
#include "host/compat.h"

#include "ompi/errhandler/errcode-internal.h"
#include "ompi/mca/pml/base/base.h"
#include "opal/mca/btl/base/base.h"

const void* tutti_host_group(MPI_Comm comm) { return comm->c_local_group; }

bool tutti_host_job_ranks(MPI_Comm comm, uint32_t* ranks) {
  for (int member = 0; member < ompi_comm_size(comm); ++member) {
    const opal_process_name_t name = ompi_group_get_proc_name(comm->c_local_group, member);
    if (name.jobid != OPAL_PROC_MY_NAME.jobid) return false;
    ranks[member] = name.vpid;
  }
  return true;
}

uint32_t tutti_host_job_rank(MPI_Comm comm, int member) {
  return ompi_group_get_proc_name(comm->c_local_group, member).vpid;
}

const char* tutti_host_name_of(MPI_Comm comm) {
  return (comm->c_flags & OMPI_COMM_NAMEISSET) != 0 ? comm->c_name : "";
}

char* tutti_host_info(MPI_Comm comm, const char* key) {
  int found = 0;
  if (comm->super.s_info == NULL) return NULL;
#if OMPI_MAJOR_VERSION == 4
  char value[OPAL_MAX_INFO_VAL + 1];
  opal_info_get(comm->super.s_info, key, OPAL_MAX_INFO_VAL, value, &found);
  return found ? strdup(value) : NULL;
#else
  opal_cstring_t* value = NULL;
  opal_info_get(comm->super.s_info, key, &value, &found);
  if (!found) return NULL;
  char* copy = strdup(value->string);
  OBJ_RELEASE(value);
  return copy;
#endif
}

int tutti_host_tag_count(void) {
  const int for_nonblocking = -MCA_COLL_BASE_TAG_NONBLOCKING_END;
  return mca_pml.pml_max_tag < for_nonblocking ? mca_pml.pml_max_tag : for_nonblocking;
}

void tutti_host_rewind_stock_tags(MPI_Comm comm, int lowest) {
  if (comm->c_nbc_tag < lowest) comm->c_nbc_tag = MCA_COLL_BASE_TAG_NONBLOCKING_BASE;
}

uint64_t tutti_host_context(MPI_Comm comm) {
#if OMPI_MAJOR_VERSION == 4
  return (uint64_t)comm->c_contextid << 32;
#else
  if (comm->c_contextid.cid_base == 0) return comm->c_contextid.cid_sub.u64 << 32;
  /* A session's communicators have ids of 128 bits, which are scrambled into 64. */
  uint64_t hash = 0;
  for (int round = 0; round < 4; ++round) {
    hash += round % 2 == 0 ? comm->c_contextid.cid_base : comm->c_contextid.cid_sub.u64;
    hash = (hash ^ hash >> 31) * 0xbf58476d1ce4e5b9;
  }
  return hash;
#endif
}

int tutti_host_unite_bits(MPI_Comm comm, void* bytes, int size) {
  return ompi_errcode_get_mpi_code(comm->c_coll->coll_allreduce(MPI_IN_PLACE, bytes, size, MPI_BYTE, MPI_BOR,
                                                                comm, comm->c_coll->coll_allreduce_module));
}

static bool leaves_the_node(const mca_btl_base_module_t* transport) {
  const char* name = transport->btl_component->btl_version.mca_component_name;
  return (transport->btl_flags & MCA_BTL_FLAGS_SEND) != 0 && strcmp(name, "self") != 0 &&
         strcmp(name, "vader") != 0 && strcmp(name, "sm") != 0 && strcmp(name, "smcuda") != 0;
}

static bool uses_transports(void) {
  return strcmp(mca_pml_base_selected_component.pmlm_version.mca_component_name, "ob1") == 0;
}

bool tutti_host_poll_transports(void) {
  int events = mca_pml.pml_progress != nullptr ? mca_pml.pml_progress() : 0;
  mca_btl_base_selected_module_t* item = nullptr;
  if (uses_transports()) {
    OPAL_LIST_FOREACH(item, &mca_btl_base_modules_initialized, mca_btl_base_selected_module_t) {
      if (item->btl_component->btl_progress != nullptr) events += item->btl_component->btl_progress();
    }
  }
  return events > 0;
}

size_t tutti_host_eager_limit(void) {
  if (!uses_transports()) return 0;
  const mca_btl_base_module_t* network = nullptr;
  mca_btl_base_selected_module_t* item = nullptr;
  OPAL_LIST_FOREACH(item, &mca_btl_base_modules_initialized, mca_btl_base_selected_module_t) {
    const mca_btl_base_module_t* each = item->btl_module;
    if (leaves_the_node(each) && (network == nullptr || each->btl_exclusivity > network->btl_exclusivity))
      network = each;
  }
  return network == nullptr || (network->btl_flags & MCA_BTL_FLAGS_GET) != 0 ? 0 : network->btl_eager_limit;
}

static int hand_over(int status, ompi_request_t* request, void** handle) {
  if (status != OMPI_SUCCESS) return ompi_errcode_get_mpi_code(status);
  *handle = request == &ompi_request_empty ? NULL : request;
  return MPI_SUCCESS;
}

int tutti_host_send(MPI_Comm comm, const void* data, size_t count, MPI_Datatype type, int rank, int tag,
                    bool is_synchronous, void** handle) {
  ompi_request_t* request = NULL;
  const mca_pml_base_send_mode_t mode =
      is_synchronous ? MCA_PML_BASE_SEND_SYNCHRONOUS : MCA_PML_BASE_SEND_STANDARD;
  const int status = MCA_PML_CALL(isend(data, count, type, rank, tag, mode, comm, &request));
  return hand_over(status, request, handle);
}

int tutti_host_receive(MPI_Comm comm, void* data, size_t count, MPI_Datatype type, int rank, int tag,
                       void** handle) {
  ompi_request_t* request = NULL;
  const int status = MCA_PML_CALL(irecv(data, count, type, rank, tag, comm, &request));
  return hand_over(status, request, handle);
}

bool tutti_host_probe(MPI_Comm comm, int tag, int* rank, size_t* size) {
  int has_come = 0;
  MPI_Status status;
  if (MCA_PML_CALL(iprobe(MPI_ANY_SOURCE, tag, comm, &has_come, &status)) != OMPI_SUCCESS || !has_come)
    return false;
  *rank = status.MPI_SOURCE;
  *size = status._ucount;
  return true;
}

bool tutti_host_test(void* handle, size_t* bytes, int* error) {
  ompi_request_t* request = handle;
  if (!REQUEST_COMPLETE(request)) return false;
  opal_atomic_rmb();
  *bytes = request->req_status._ucount;
  if (request->req_status.MPI_ERROR != OMPI_SUCCESS)
    *error = ompi_errcode_get_mpi_code(request->req_status.MPI_ERROR);
  ompi_request_free(&request);
  return true;
}

void tutti_host_retain(void* object) { OBJ_RETAIN(object); }

void tutti_host_release(void* object) { OBJ_RELEASE(object); }
