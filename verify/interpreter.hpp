// Runs the plans of all ranks on symbolic data, on the strictest machine that the engine may meet: a send
// completes only when its receive has started.
//
// Steps wait for named partners only, so every order of execution gives the same data and meets the same
// deadlocks, as long as no two accesses race. One run with race checks therefore stands for all orders.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "verify/recorder.hpp"
#include "verify/workload.hpp"

namespace tutti::verify {

/// Calls made one after another on one communicator.
struct Scenario {
  std::vector<std::uint32_t> node_ids;  ///< one per rank
  std::vector<Domain> domains{};        ///< one per rank, or none
  std::vector<Workload> calls;
  std::uint64_t order_seed = 1;  ///< picks which rank runs ahead
  /// The calls differ only in their algorithms, and must combine in the same order.
  bool has_one_order = false;
};

/// Changes a plan before it runs, so that tests can break it.
using Tampering = std::function<void(int rank, std::uint64_t segment, Recording& phase)>;

struct Verdict {
  std::optional<std::string> fault;  ///< the first one: where, and what went wrong
  std::uint64_t steps = 0;
};

Verdict interpret(const Scenario& scenario, const Tampering& tampering = {});

}  // namespace tutti::verify
