// What `auto` may run for a call, by the cost model.
#pragma once

#include <vector>

#include "coll_base/decision.hpp"

namespace tutti {

struct Situation {
  Query query;
  Shape shape;
  Cpu cpu;
  bool is_reproducible;
  Bytes bytes;  ///< typical of the size class
  /// The rule of each level that may come into play. At least one says `auto`, and the others stay as they
  /// are.
  Decision named;
};

/// An algorithm with its parameters.
struct Setup {
  const Algorithm* algorithm = nullptr;
  Parameters parameters{};

  auto operator<=>(const Setup&) const = default;
};

struct Option {
  std::array<Setup, all_levels.size()> setups;  ///< by level; only `han` has more than the first
  /// The product of its times on the extreme machines. Their geometric mean would rank alike, but ranks may
  /// have maths libraries that round a root differently.
  double cost;
};

/// The few that are plausible, the most promising first. It names algorithms, so coll_han/options.cpp defines
/// it.
std::vector<Option> options_for(const Situation& situation);

}  // namespace tutti
