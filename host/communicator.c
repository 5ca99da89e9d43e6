/* Communicators and their messages. */
#include "host/compat.h"

#include "ompi/errhandler/errcode-internal.h"

const void* tutti_host_group(MPI_Comm comm) { return comm->c_local_group; }

bool tutti_host_job_ranks(MPI_Comm comm, uint32_t* ranks) {
  for (int member = 0; member < ompi_comm_size(comm); ++member) {
    const opal_process_name_t name = ompi_group_get_proc_name(comm->c_local_group, member);
    if (name.jobid != OPAL_PROC_MY_NAME.jobid) return false;
    ranks[member] = name.vpid;
  }
  return true;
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

int tutti_host_reserve_tags(MPI_Comm comm, int count) { return ompi_coll_base_nbc_reserve_tags(comm, count); }

int tutti_host_unite_bits(MPI_Comm comm, void* bytes, int size) {
  return ompi_errcode_get_mpi_code(comm->c_coll->coll_allreduce(MPI_IN_PLACE, bytes, size, MPI_BYTE, MPI_BOR,
                                                                comm, comm->c_coll->coll_allreduce_module));
}

static int hand_over(int status, ompi_request_t* request, void** handle) {
  if (status != OMPI_SUCCESS) return ompi_errcode_get_mpi_code(status);
  *handle = request == &ompi_request_empty ? NULL : request;
  return MPI_SUCCESS;
}

int tutti_host_send(MPI_Comm comm, const void* data, size_t size, int rank, int tag, void** handle) {
  ompi_request_t* request = NULL;
  const int status =
      MCA_PML_CALL(isend(data, size, MPI_BYTE, rank, tag, MCA_PML_BASE_SEND_STANDARD, comm, &request));
  return hand_over(status, request, handle);
}

int tutti_host_receive(MPI_Comm comm, void* data, size_t size, int rank, int tag, void** handle) {
  ompi_request_t* request = NULL;
  const int status = MCA_PML_CALL(irecv(data, size, MPI_BYTE, rank, tag, comm, &request));
  return hand_over(status, request, handle);
}

int tutti_host_test(void** handle) {
  ompi_request_t* request = *handle;
  if (!REQUEST_COMPLETE(request)) return MPI_SUCCESS;
  opal_atomic_rmb();
  const int status = request->req_status.MPI_ERROR;
  ompi_request_free(&request);
  *handle = NULL;
  return status == OMPI_SUCCESS ? MPI_SUCCESS : ompi_errcode_get_mpi_code(status);
}

void tutti_host_retain(void* object) { OBJ_RETAIN(object); }

void tutti_host_release(void* object) { OBJ_RELEASE(object); }
