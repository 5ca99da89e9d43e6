// Where Open MPI's calls enter: the start and end of the job and of its communicators, and the collectives.
#include <format>

#include "component/communicator_rules.hpp"
#include "component/job.hpp"
#include "host/profile.h"

/// Tutti's state for one MPI communicator.
struct tutti_communicator {
  tutti_communicator(MPI_Comm comm, int rank, std::shared_ptr<const tutti::engine::Membership> members,
                     tutti::component::Job& job)
      : membership(std::move(members)),
        engine(comm, *membership),
        rules(comm, rank, membership->layout.shape()),
        observer(rules.selector(), rank == 0, job.traces(),
                 job.profiler() != nullptr ? &job.profiler()->ledger() : nullptr,
                 [comm] { return tutti_host_name_of(comm); }) {}

  const tutti::Selector& selector() {
    rules.settle();
    return rules.selector();
  }

  std::shared_ptr<const tutti::engine::Membership> membership;
  tutti::engine::Communicator engine;
  tutti::component::CommunicatorRules rules;
  tutti::observe::Observer observer;
};

namespace tutti::component {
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

}  // namespace tutti::component

using tutti::Request;
using tutti::component::current_job;

void tutti_open_job(const tutti_settings* settings) try {
  current_job = new tutti::component::Job(*settings);
} catch (const std::exception& error) {
  tutti::component::fail_to_start(error);
}

void tutti_close_job() { delete std::exchange(current_job, nullptr); }

void tutti_adopt(MPI_Comm comm, int rank, int size, const char* obstacle, tutti_communicator** adopted) try {
  *adopted = nullptr;
  current_job->join(comm);

  if (obstacle == nullptr && !current_job->obstacle().empty()) obstacle = current_job->obstacle().c_str();
  if (obstacle == nullptr) {
    if (auto membership = current_job->membership_of(comm, rank, size)) {
      *adopted = new tutti_communicator(comm, rank, std::move(membership), *current_job);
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
  tutti::component::fail_to_start(error);
}

void tutti_abandon(tutti_communicator* communicator) {
  // Open MPI 5 may destroy a leaked communicator after the component has closed.
  if (current_job == nullptr) return;
  current_job->forget(communicator->engine.comm(), std::move(communicator->membership));
  delete communicator;
}

[[gnu::flatten]] int tutti_run_blocking(tutti_communicator* communicator,
                                        const tutti_arguments* arguments) try {
  return current_job->blocking().run(communicator->engine, communicator->selector(), communicator->observer,
                                     *arguments);
} catch (...) {
  return tutti::engine::current_error_code();
}

[[gnu::flatten]] int tutti_run_nonblocking(tutti_communicator* communicator, const tutti_arguments* arguments,
                                           MPI_Request* request) try {
  return current_job->nonblocking().run(communicator->engine, communicator->selector(),
                                        communicator->observer, *arguments, *request);
} catch (...) {
  return tutti::engine::current_error_code();
}

int tutti_make_persistent(tutti_communicator* communicator, const tutti_arguments* arguments,
                          MPI_Request* request) try {
  return current_job->nonblocking().make_persistent(communicator->engine, communicator->selector(),
                                                    communicator->observer, *arguments, *request);
} catch (...) {
  return tutti::engine::current_error_code();
}

[[gnu::flatten]] void tutti_start_request(void* owner) {
  current_job->nonblocking().start_persistent(*static_cast<Request*>(owner));
}

void tutti_await_request(void* owner) { current_job->nonblocking().await(*static_cast<Request*>(owner)); }

[[gnu::flatten]] void tutti_free_request(void* owner) {
  current_job->nonblocking().free(*static_cast<Request*>(owner));
}
