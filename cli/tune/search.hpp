// Decides what to measure next, within a time budget.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "cli/tune/allocation.hpp"
#include "cli/tune/timer.hpp"

namespace tutti::tune {

/// The sizes to measure, each with what it matters in comparison with the others.
using Targets = std::map<Series, std::map<Bytes, double>>;

struct SearchOptions {
  double budget_seconds = 300;
  std::vector<std::string> algorithms{};  ///< those that may be tried; empty for all
  bool times_stock = true;
  /// Times every combination of parameters at every target, and bisects nothing.
  bool exhaustive = false;
};

struct Progress {
  std::size_t done = 0;     ///< measurements of this run
  std::size_t pending = 0;  ///< as far as is known: crossovers add to them
};

/// Adds to `measurements` what they lack, and calls `on_progress` after each addition. If the budget is
/// short, those targets are measured that matter the most for their cost.
Progress search(const Targets& targets, const Allocation& allocation, const SearchOptions& options,
                Timer& timer, Measurements& measurements,
                const std::function<void(const Progress&)>& on_progress = {});

}  // namespace tutti::tune
