// Runs the plans of all ranks on symbolic data, on the strictest machine that the engine may meet: no send is
// buffered, and each rank has room for one publication on each track.
//
// Steps wait for named partners only, so every order of execution gives the same data and meets the same
// deadlocks, as long as no two accesses race. One run with race checks therefore stands for all orders.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "coll_base/verify/workload.hpp"

namespace tutti::verify {

/// Calls made one after another on one communicator.
struct Scenario {
  std::vector<std::uint32_t> node_ids;  ///< one per rank
  std::vector<Domain> domains{};        ///< one per rank, or none
  std::vector<Workload> calls;
  /// Without slots, a piece is a message, which must arrive before its plan can end.
  bool pieces_are_messages = false;
  std::uint64_t order_seed = 1;  ///< picks which rank runs ahead
};

/// Changes a plan before it runs, so that tests can break it.
using Tampering = std::function<void(int rank, std::uint64_t segment, Plan& plan)>;

struct Verdict {
  std::optional<std::string> fault;  ///< the first one: where, and what went wrong
  std::uint64_t steps = 0;
};

Verdict interpret(const Scenario& scenario, const Tampering& tampering = {});

}  // namespace tutti::verify
