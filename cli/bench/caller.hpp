// Makes the MPI call of a cell.
#pragma once

#include <mpi.h>

#include <vector>

#include "cli/bench/workload.hpp"

namespace tutti::bench {

class Caller {
 public:
  Caller(const Cell& cell, const Variation& variation, const Workload& workload);
  ~Caller();
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;

  /// Runs a blocking call, starts a nonblocking one, or makes a persistent request.
  void call(const CallBuffers& buffers, MPI_Comm communicator, MPI_Request* request) const;

 private:
  Cell cell_;
  bool owns_type_;
  bool owns_operation_;
  MPI_Datatype type_;
  MPI_Op operation_;
  std::vector<MPI_Datatype> types_;  ///< for alltoallw
};

}  // namespace tutti::bench
