// The recorded plans of a whole call, for counting and timing it.
#pragma once

#include "verify/recorder.hpp"
#include "verify/workload.hpp"

namespace tutti {

/// One rank's steps. With equal blocks, all segments but the last differ only in their offsets.
struct Script {
  std::uint64_t segments = 1;
  int window = 1;
  Steps first{};  ///< with all its phases; each receive is as long as its message
  Steps last{};   ///< unless it is the first
  std::optional<Substitution> substitution{};  ///< in the first segment
  std::uint64_t labels = 0;                    ///< written or read
  std::uint64_t weight = 0;                    ///< the memory and the time that it took to record, in steps

  const Steps& steps_of(std::uint64_t segment) const {
    return segment > 0 && segment + 1 == segments ? last : first;
  }
};

/// By rank.
using Scripts = std::vector<Script>;

/// The algorithm must have one phase: later ones depend on the other ranks.
Script script_of(const Layout& layout, const Workload& workload, int rank);

/// Nothing if their weight exceeds the budget.
std::optional<Scripts> all_scripts(const Layout& layout, const Workload& workload, std::uint64_t step_budget);

}  // namespace tutti
