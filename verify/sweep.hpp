// Draws the scenarios that `tutti verify` runs. The same seed always gives the same ones.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "verify/interpreter.hpp"

namespace tutti::verify {

/// A catalogue entry at one of its levels.
struct Subject {
  const Algorithm* algorithm;
  Level level;
};

/// Every entry that has plans, and `auto` for its candidates.
std::vector<Subject> all_subjects();

/// A scenario, and the rules that its decisions point to.
struct Case {
  std::deque<Rule> rules;
  Scenario scenario;

  Case() = default;
  Case(Case&&) = default;  // NOLINT(performance-noexcept-move-constructor): a deque's may throw
  Case& operator=(Case&&) = default;
  std::string describe() const;
};

/// `size` counts those who run the subject: all ranks, the nodes for `inter`, a node's ranks for `intra`.
/// Consecutive draws go through in place and not, the modes, and the first, the last and a random root.
/// Nothing if the subject cannot serve that size.
std::optional<Case> draw_case(const Subject& subject, int size, int draw, std::uint64_t seed);

struct Sweep {
  struct Row {
    int size;
    int draws;
  };
  std::vector<Row> rows;
  std::uint64_t seed = 1;
};

Sweep quick_sweep();
Sweep full_sweep();
/// The sweep's cases of that size, or a few new ones if it has none.
Sweep only_size(Sweep sweep, int size);

/// All-to-all plans for more ranks would take gigabytes.
inline constexpr int largest_size = 2048;

struct Findings {
  std::uint64_t cases = 0;
  std::uint64_t steps = 0;
  struct Failure {
    int size;
    std::string description;
  };
  std::optional<Failure> failure;  ///< the sweep stops at the first
};

Findings run_sweep(const Subject& subject, const Sweep& sweep);

}  // namespace tutti::verify
