/* The MPI_Request in front of an engine request. The bindings treat it as one of libnbc's, so it derives from
 * those. */
#include "host/compat.h"

#include <stdatomic.h>

typedef struct {
  ompi_coll_base_nbc_request_t base;
  void* owner;
} tutti_request_t;

static OBJ_CLASS_INSTANCE(tutti_request_t, ompi_coll_base_nbc_request_t, NULL, NULL);

static int start_requests(size_t count, ompi_request_t** requests) {
  for (size_t i = 0; i < count; ++i) {
    if (requests[i]->req_state != OMPI_REQUEST_INACTIVE) return MPI_ERR_REQUEST;
    requests[i]->req_status.MPI_ERROR = MPI_SUCCESS;
    requests[i]->req_complete = REQUEST_PENDING;
    requests[i]->req_state = OMPI_REQUEST_ACTIVE;
    tutti_start_request(((tutti_request_t*)requests[i])->owner);
  }
  return OMPI_SUCCESS;
}

static int free_request(ompi_request_t** request) {
  if (!REQUEST_COMPLETE(*request)) return MPI_ERR_REQUEST;
  /* Open MPI frees a failed request before it looks up the communicator's handler. If the program has freed
   * the communicator already, it must not go with the request. */
  MPI_Comm comm = (*request)->req_mpi_object.comm;
  if ((*request)->req_status.MPI_ERROR != MPI_SUCCESS && ((opal_object_t*)comm)->obj_reference_count == 1)
    OBJ_RETAIN(comm);
  OMPI_REQUEST_FINI(*request);
  tutti_free_request(((tutti_request_t*)*request)->owner);
  *request = MPI_REQUEST_NULL;
  return OMPI_SUCCESS;
}

static int refuse_to_cancel(ompi_request_t* request, int complete) {
  (void)request;
  (void)complete;
  return MPI_ERR_REQUEST;
}

MPI_Request tutti_host_new_request(void* owner) {
  tutti_request_t* request = OBJ_NEW(tutti_request_t);
  if (request == NULL) return NULL;
  request->owner = owner;
  ompi_request_t* base = &request->base.super;
  base->req_status = ompi_status_empty;
  base->req_start = start_requests;
  base->req_cancel = refuse_to_cancel;
  return base;
}

void tutti_host_delete_request(MPI_Request request) { OBJ_RELEASE(request); }

void tutti_host_prepare_request(MPI_Request request, MPI_Comm comm, bool persistent) {
  OMPI_REQUEST_INIT(request, persistent);
  if (!persistent) request->req_state = OMPI_REQUEST_ACTIVE;
  request->req_type = OMPI_REQUEST_COLL;
  request->req_free = free_request;
  request->req_status.MPI_ERROR = MPI_SUCCESS;
  request->req_mpi_object.comm = comm;
  ompi_coll_base_nbc_request_t* base = (ompi_coll_base_nbc_request_t*)request;
  base->cb.req_complete_cb = NULL;
  memset(&base->data, 0, sizeof base->data);
}

void tutti_host_complete_request(MPI_Request request, int error, const MPI_Datatype* send_types,
                                 const MPI_Datatype* receive_types) {
  ompi_coll_base_nbc_request_t* base = (ompi_coll_base_nbc_request_t*)request;
  typeof(TUTTI_RETAINED_VECTORS(base))* retained = &TUTTI_RETAINED_VECTORS(base);
  if (send_types != NULL && retained->stypes != NULL) retained->stypes = send_types;
  if (receive_types != NULL && retained->rtypes != NULL) retained->rtypes = receive_types;
  request->req_status.MPI_ERROR = error;
#if OMPI_MAJOR_VERSION == 4
  /* It raises a collective request's error on MPI_COMM_WORLD, but a message's on its communicator. */
  if (error != MPI_SUCCESS) request->req_type = OMPI_REQUEST_PML;
#endif
  /* Open MPI's mark is a relaxed store, and the thread that sees it must see the results too. */
  atomic_thread_fence(memory_order_release);
  ompi_request_complete(request, true);
}

MPI_Request tutti_host_finished_request(void) { return &ompi_request_empty; }

bool tutti_host_is_in_flight(MPI_Request request) {
  return request != MPI_REQUEST_NULL && request->req_state == OMPI_REQUEST_ACTIVE;
}

void tutti_host_await_if_own(ompi_request_t* request) {
  if (request->req_type == OMPI_REQUEST_COLL && request->req_start == start_requests &&
      !REQUEST_COMPLETE(request)) {
    tutti_await_request(((tutti_request_t*)request)->owner);
  }
}
