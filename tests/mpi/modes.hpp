// A collective's three functions, for tests that write its arguments themselves.
#pragma once

#include <mpi.h>

#include "coll_base/collective.hpp"

#if OMPI_MAJOR_VERSION < 5
#include <mpi-ext.h>
#define MODES_OF(Name, name) MPI_##Name, MPI_I##name, MPIX_##Name##_init
#else
#define MODES_OF(Name, name) MPI_##Name, MPI_I##name, MPI_##Name##_init
#endif

namespace tutti::test {

/// Runs a blocking call, starts a nonblocking one, or makes a persistent request.
void issue_in_mode(Mode mode, MPI_Comm comm, MPI_Request* request, auto blocking, auto nonblocking,
                   auto persistent, auto... arguments) {
  switch (mode) {
    case Mode::blocking: blocking(arguments..., comm); break;
    case Mode::nonblocking: nonblocking(arguments..., comm, request); break;
    case Mode::persistent: persistent(arguments..., comm, MPI_INFO_NULL, request); break;
  }
}

/// Runs a call to its end.
void run_in_mode(Mode mode, MPI_Comm comm, auto... functions_and_arguments) {
  MPI_Request request = MPI_REQUEST_NULL;
  issue_in_mode(mode, comm, &request, functions_and_arguments...);
  if (mode == Mode::persistent) MPI_Start(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
}

}  // namespace tutti::test
