// Where Open MPI's calls enter: the start and end of the job and of its communicators, and the collectives.
#include <format>

#include "component/communicator_rules.hpp"
#include "component/job.hpp"

/// Tutti's state for one MPI communicator.
struct tutti_communicator {
  tutti_communicator(MPI_Comm comm, int rank, std::shared_ptr<const tutti::engine::Membership> members,
                     tutti::component::Job& job)
      : membership(std::move(members)),
        engine(comm, *membership, job.engine().board()),
        rules(comm, rank, membership->layout.shape()),
        observer(engine, rules.selector(), job.traces(),
                 job.profiler() != nullptr ? &job.profiler()->ledger() : nullptr,
                 job.profiler() != nullptr ? &job.profiler()->callers() : nullptr),
        blocking_learner(job.lessons(), comm != MPI_COMM_WORLD),
        nonblocking_learner(job.lessons(), comm != MPI_COMM_WORLD) {}

  const tutti::Selector& selector() {
    rules.settle();
    return rules.selector();
  }

  std::shared_ptr<const tutti::engine::Membership> membership;
  tutti::engine::Communicator engine;
  tutti::component::CommunicatorRules rules;
  tutti::observe::Observer observer;
  tutti::engine::Learner blocking_learner;
  tutti::engine::Learner nonblocking_learner;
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
      if (comm == MPI_COMM_WORLD) current_job->watchman().use_world(&(*adopted)->engine);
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
  const tutti::engine::Guard lock(current_job->engine().mutex);
  if (communicator->engine.comm() == MPI_COMM_WORLD) current_job->watchman().use_world(nullptr);
  delete communicator;
}

[[gnu::flatten]] int tutti_run_blocking(tutti_communicator* communicator,
                                        const tutti_arguments* arguments) try {
  return current_job->blocking().run(communicator->engine, communicator->selector(), communicator->observer,
                                     communicator->blocking_learner, *arguments);
} catch (...) {
  return tutti::engine::current_error_code();
}

[[gnu::flatten]] int tutti_run_nonblocking(tutti_communicator* communicator, const tutti_arguments* arguments,
                                           MPI_Request* request) try {
  return current_job->nonblocking().run(communicator->engine, communicator->selector(),
                                        communicator->observer, communicator->nonblocking_learner, *arguments,
                                        *request);
} catch (...) {
  return tutti::engine::current_error_code();
}

int tutti_make_persistent(tutti_communicator* communicator, const tutti_arguments* arguments, MPI_Info info,
                          MPI_Request* request) try {
  return current_job->nonblocking().make_persistent(communicator->engine, communicator->selector(),
                                                    communicator->observer, *arguments, info, *request);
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

void* tutti_begin_visit(const MPI_Request* requests, size_t count) try {
  return current_job->profiler()->requests().begin_visit({requests, count}).release();
} catch (const std::bad_alloc&) {
  return nullptr;
}

void tutti_end_visit(void* visit, const MPI_Request* requests) try {
  using Visit = tutti::observe::RequestMeter::Visit;
  current_job->profiler()->requests().end_visit(*std::unique_ptr<Visit>(static_cast<Visit*>(visit)),
                                                requests);
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the profile lacks a call
}

int tutti_start_stock_request(MPI_Request* request) try {
  return current_job->profiler()->requests().start(*request);
} catch (...) {
  return tutti::engine::current_error_code();
}
