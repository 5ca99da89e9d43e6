// Which calls to tune: a grid of layouts and sizes, or those of an application.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/tune/options.hpp"

namespace tutti::tune {

/// How the timing loop runs a cell for the tuner.
bench::Variation variation_for(const bench::Cell& cell, const Shape& shape);

/// Calls of about one size in a profile.
struct Demand {
  Series series;
  Bytes bytes;
  double seconds;
  int siblings = 1;  ///< disjoint communicators that make them
};

struct Selection {
  Targets targets{};
  std::map<Series, int> siblings{};
  std::vector<std::string> notes{};  ///< about what was left out
};

/// A layout matters by its number of ranks. Throws std::invalid_argument if the options do not fit the job.
Selection select_grid(const Options& options, const Allocation& allocation);

/// The calls that make up nearly all of the time, each with its share as its weight. Of the options' cells
/// only the collectives and modes count.
Selection select_demands(std::span<const Demand> demands, const Options& options,
                         const Allocation& allocation);

}  // namespace tutti::tune
