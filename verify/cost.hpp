// What a decision costs on a layout, read off its plans without running MPI.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "verify/script.hpp"

namespace tutti {

/// A shared message counts once for each of its receivers.
struct Traffic {
  std::uint64_t messages = 0;
  Bytes bytes = 0;
};

/// The transfers on the longest chain in which each waits for the one before.
struct Rounds {
  int between_nodes = 0;
  int on_node = 0;

  auto operator<=>(const Rounds&) const = default;
};

struct Cost {
  std::uint64_t segments = 0;
  std::optional<Rounds> rounds{};  ///< of one segment; unknown if `sampled`
  Traffic on_node{};
  Traffic between_nodes{};
  Traffic busiest_rank{};  ///< the most that one rank sends or receives
  Traffic busiest_link{};  ///< the most that enters or leaves one node
  /// The plans were too many to build, so the figures are scaled up from some of the ranks.
  bool sampled = false;
  std::optional<Substitution> substitution{};  ///< at the root
};

/// Bounds the time (about 0.1 s for each million) and the memory of the functions below.
inline constexpr std::uint64_t default_step_budget = 4'000'000;

/// The workload's blocks must be equal: it has no `block_seed`.
Cost cost_of(const Layout& layout, const Workload& workload, std::uint64_t step_budget = default_step_budget);

/// Seconds, and bytes per second. The presets describe a 100 Gbit/s cluster of two-socket servers.
struct Machine {
  double link_latency = 1.5e-6;
  double link_bandwidth = 12.5e9;  ///< of one node, in each direction
  double link_gap = 20e-9;         ///< between two messages through one node's adapter
  double switch_bandwidth = std::numeric_limits<double>::infinity();  ///< of all links together
  double switch_gap = 0;                                              ///< between two messages on any links
  double message_overhead = 0.2e-6;  ///< on the core, to start a send or a receive
  Bytes eager_limit = 8192;          ///< a longer message waits for its receive, and for a round trip
  double flag_latency = 0.15e-6;     ///< for a core to fetch a cache line that another has written
  double flag_gap = 10e-9;           ///< between two cores that fetch the same line
  double copy_bandwidth = 8e9;       ///< of one core
  double reduce_bandwidth = 6e9;     ///< of one core, in bytes of the result
  double memory_bandwidth = 100e9;   ///< of all a node's cores together
  double pull_overhead = 1e-6;       ///< for the system call of a single copy
};

/// The seconds that each rank's first `segments` segments take.
using Simulator = double (*)(const Layout&, const Scripts&, const Machine&, std::uint64_t segments);
double replay_on_crossbar(const Layout& layout, const Scripts& scripts, const Machine& machine,
                          std::uint64_t segments);

/// How long the call takes on a model of the machine, from a common start until the last rank is done.
/// Nothing if the plans exceed the budget.
std::optional<double> estimate_seconds(const Layout& layout, const Workload& workload,
                                       const Machine& machine = {},
                                       std::uint64_t step_budget = default_step_budget,
                                       Simulator simulator = replay_on_crossbar);

/// For plans that are too many to replay: about how long the call keeps the busiest core, link or switch at
/// work.
double bottleneck_seconds(const Cost& cost, const Machine& machine);

}  // namespace tutti
