// Records what ran and what it cost, for coll_tutti_profile and the MPI_T performance variables.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "coll_base/schedule.hpp"
#include "engine/executor.hpp"
#include "host/host.h"

namespace tutti::engine {

/// Counts a call for MPI_T. It runs in every call, with or without a profile.
inline void count_call(Collective /*collective*/, Bytes /*bytes*/) {}

struct CallTimes {
  std::chrono::nanoseconds inside{};     ///< in Tutti's code
  std::chrono::nanoseconds in_flight{};  ///< from start to completion
  const WorkTimes* work = nullptr;       ///< if `wants_work_times` asked for them
};

/// Counts the calls of one cached decision on one communicator. It may outlive the communicator.
class Meter {
 public:
  /// Timing each step is too dear for every call, so this picks a sample.
  bool wants_work_times() { return false; }
  void record(const CallTimes& /*times*/) {}
};

/// What a meter is for. Nothing here outlives the communicator.
struct MeteredCall {
  MPI_Comm comm;
  std::span<const std::uint32_t> job_ranks;  ///< of the communicator's members
  const Site& site;
  const Selector& selector;
  const Call& call;
  const Decision& decision;
  /// What each call runs: none for `stock`, and two where counts are fetched first.
  std::span<const Schedule* const> schedules;
};

class Profiler {
 public:
  /// Made on every rank when the first communicator is, inside MPI_Init. `rules` excludes the defaults.
  Profiler(const std::string& /*path*/, const tutti_host_process& /*process*/,
           std::span<const std::uint32_t> /*node_of_job_rank*/, const Rules& /*rules*/) {}

  /// Any thread may call it.
  std::unique_ptr<Meter> meter_for(const MeteredCall& /*call*/) { return std::make_unique<Meter>(); }
};

}  // namespace tutti::engine
