/* x86 never reorders stores, so no job can show a missing release barrier there. This is the component's code
 * for requests, with its barriers replaced by a witness. */
#include "host/compat.h"
#include "tests/mpi/probes.h"

#include <stdatomic.h>

static MPI_Request watched;
static bool was_released_in_time;

#undef atomic_thread_fence
#define atomic_thread_fence(order) \
  (was_released_in_time |= (order) == memory_order_release && !REQUEST_COMPLETE(watched))
#include "host/request.c"

void tutti_start_request([[maybe_unused]] void* owner) {}
void tutti_await_request([[maybe_unused]] void* owner) {}
void tutti_free_request([[maybe_unused]] void* owner) {}

bool completes_requests_behind_a_release_barrier(MPI_Comm comm) {
  watched = tutti_host_new_request(nullptr);
  tutti_host_prepare_request(watched, comm, false);
  tutti_host_complete_request(watched, MPI_SUCCESS, nullptr, nullptr);
  const bool is_complete = REQUEST_COMPLETE(watched);
  OMPI_REQUEST_FINI(watched);
  tutti_host_delete_request(watched);
  return is_complete && was_released_in_time;
}
