// Which sizes a series' measurements speak for.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "cli/tune/measurements.hpp"
#include "coll_base/rules/rule.hpp"

namespace tutti::tune {

/// Nothing is concluded about the sizes between two points that are further apart than this factor.
inline constexpr Bytes widest_gap = 16;

/// A collective without a common size gets one rule for all sizes, so it is measured at least at these.
inline constexpr std::array<Bytes, 3> guard_sizes{8, Bytes{4} << 10, Bytes{256} << 10};

struct Range {
  Interval bytes;
  Candidate candidate;
  double least_speedup;
  double most_speedup;
};

/// Where to measure next to narrow down the crossover between two neighbouring points, if there is one. The
/// defaults' own crossovers count too, since they may lie elsewhere on this machine.
std::optional<Bytes> crossover_probe(const Points::value_type& lower, const Points::value_type& upper);

/// A candidate that seemed faster than the default, but not surely enough. Null if there is none, or a
/// winner.
const Confirmation* near_miss_of(const Point& point);

/// The candidates that won at some size.
std::vector<Candidate> winners_of(const Points& points);

/// In rising order. Neighbours may share their boundary, which then belongs to the first.
std::vector<Range> winning_ranges(const Series& series, const Points& points);

}  // namespace tutti::tune
