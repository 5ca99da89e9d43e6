// What a decision costs on a layout, read off its plans without running MPI.
#pragma once

#include <cstdint>
#include <optional>

#include "coll_base/machine.hpp"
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
