/* The functions behind MPI_Wait, MPI_Test and MPI_Start, with Tutti in front of them. */
#include "host/compat.h"

static ompi_request_fns_t stock;
static bool announces_visits;

static int wait_for_one(MPI_Request* request, MPI_Status* status) {
  tutti_host_await_if_own(*request);
  return stock.req_wait(request, status);
}

static int wait_for_all(size_t count, MPI_Request* requests, MPI_Status* statuses) {
  for (size_t i = 0; i < count; ++i) tutti_host_await_if_own(requests[i]);
  return stock.req_wait_all(count, requests, statuses);
}

static void* begin_visit(const MPI_Request* requests, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    if (requests[i]->req_type == OMPI_REQUEST_COLL) return tutti_begin_visit(requests, count);
  }
  return nullptr;
}

// clang-format off
#define DEFINE_VISIT(name, how_many, call, ...) \
  static int visit_##name(__VA_ARGS__) { \
    void* visit = begin_visit(requests, how_many); \
    const int result = call; \
    if (visit != nullptr) tutti_end_visit(visit, requests); \
    return result; \
  }

DEFINE_VISIT(test, 1, stock.req_test(requests, done, status), MPI_Request* requests, int* done, MPI_Status* status)
DEFINE_VISIT(test_any, count, stock.req_test_any(count, requests, index, done, status),
             size_t count, MPI_Request* requests, int* index, int* done, MPI_Status* status)
DEFINE_VISIT(test_all, count, stock.req_test_all(count, requests, done, statuses),
             size_t count, MPI_Request* requests, int* done, MPI_Status* statuses)
DEFINE_VISIT(test_some, count, stock.req_test_some(count, requests, done, indices, statuses),
             size_t count, MPI_Request* requests, int* done, int* indices, MPI_Status* statuses)
DEFINE_VISIT(wait, 1, wait_for_one(requests, status), MPI_Request* requests, MPI_Status* status)
DEFINE_VISIT(wait_any, count, stock.req_wait_any(count, requests, index, status),
             size_t count, MPI_Request* requests, int* index, MPI_Status* status)
DEFINE_VISIT(wait_all, count, wait_for_all(count, requests, statuses),
             size_t count, MPI_Request* requests, MPI_Status* statuses)
DEFINE_VISIT(wait_some, count, stock.req_wait_some(count, requests, done, indices, statuses),
             size_t count, MPI_Request* requests, int* done, int* indices, MPI_Status* statuses)
// clang-format on

void tutti_host_intercept_waits(void) {
  if (announces_visits || opal_using_threads()) return;
  stock = ompi_request_functions;
  ompi_request_functions.req_wait = wait_for_one;
  ompi_request_functions.req_wait_all = wait_for_all;
}

void tutti_host_intercept_visits(void) {
  announces_visits = true;
  stock = ompi_request_functions;
  ompi_request_functions = (ompi_request_fns_t){visit_test, visit_test_any, visit_test_all, visit_test_some,
                                                visit_wait, visit_wait_any, visit_wait_all, visit_wait_some};
}

void tutti_host_stop_intercepting(void) {
  if (stock.req_wait != nullptr) ompi_request_functions = stock;
  stock = (ompi_request_fns_t){};
  announces_visits = false;
}

static int start_stock_requests(size_t count, MPI_Request* requests) {
  int result = OMPI_SUCCESS;
  for (size_t i = 0; i < count && result == OMPI_SUCCESS; ++i)
    result = tutti_start_stock_request(&requests[i]);
  return result;
}

tutti_host_starter tutti_host_intercept_start(MPI_Request request) {
  /* Stock uses its requests again without setting them up anew. */
  const tutti_host_starter earlier = request->req_start;
  request->req_start = start_stock_requests;
  return earlier == start_stock_requests ? nullptr : earlier;
}
