// What a call sends and how long it works, counted only for a profile.
#pragma once

#include <span>

#include "engine/support.hpp"

namespace tutti::engine {

struct WorkTimes {
  Clock::duration copying{};
  Clock::duration reducing{};
};

struct Sent {
  Bytes bytes = 0;
  std::uint64_t messages = 0;
};

struct Tally {
  std::span<Sent> by_job_rank;  ///< all calls of the process add to this
  Bytes on_node_bytes = 0;
  Bytes between_nodes_bytes = 0;
  /// Timing each step is too dear for every call.
  bool is_timed = false;
  WorkTimes work{};
};

}  // namespace tutti::engine
