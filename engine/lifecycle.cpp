// The start and end of the job and of its communicators.

#include <format>

#include "coll_libnbc/requests.hpp"
#include "coll_tuned/blocking.hpp"
#include "engine/communicator.hpp"

namespace tutti::engine {
namespace {

/// Not a smart pointer: a program may exit without MPI_Finalize, with its other threads still in MPI.
Job* current_job = nullptr;

/// A rank that went on without Tutti would hang the others.
[[noreturn]] void fail_to_start(const std::exception& error) noexcept {
  std::fprintf(stderr, "tutti: %s\n", error.what());
  tutti_host_stop_job();
}

}  // namespace

Job& job() { return *current_job; }

}  // namespace tutti::engine

using tutti::engine::Communicator;
using tutti::engine::current_job;

void tutti_open_job(const tutti_settings* settings) try {
  current_job = new tutti::engine::Job(*settings);
} catch (const std::exception& error) {
  tutti::engine::fail_to_start(error);
}

void tutti_close_job() {
  tutti::blocking::close();
  tutti::nonblocking::close();
  delete std::exchange(current_job, nullptr);
}

void tutti_adopt(MPI_Comm comm, int rank, int size, const char* obstacle, tutti_communicator** adopted) try {
  *adopted = nullptr;
  current_job->join(comm);

  if (obstacle == nullptr && !current_job->obstacle().empty()) obstacle = current_job->obstacle().c_str();
  if (obstacle == nullptr) {
    if (auto membership = current_job->membership_of(comm, rank, size)) {
      *adopted = new Communicator(comm, rank, std::move(membership));
      return;
    }
    obstacle = "it spans several jobs";
  }
  if (rank == 0 && size > 1 && current_job->profiler() != nullptr)
    current_job->profiler()->note_stepping_aside(obstacle);
  if (rank == 0 && size > 1 && current_job->traces()) {
    current_job->trace_once(std::format("stepping aside for a communicator of {} ranks: {}", size, obstacle));
  }
} catch (const std::exception& error) {
  tutti::engine::fail_to_start(error);
}

void tutti_abandon(tutti_communicator* communicator) {
  // Open MPI 5 may destroy a leaked communicator after the component has closed.
  if (current_job != nullptr) delete static_cast<Communicator*>(communicator);
}
