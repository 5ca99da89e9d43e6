#include "cli/tune/ranges.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <iterator>

#include "cli/tune/race.hpp"
#include "coll_base/statistics.hpp"

namespace tutti::tune {
namespace {

/// All sizes up to this one take the same time.
constexpr Bytes cache_line = 64;

bool is_tuned(const Point& point) { return point.winner != point.by_default; }

bool are_near(Bytes lower, Bytes upper) { return upper <= std::max(lower * widest_gap, cache_line); }

bool was_ever_wrong(const Candidate& candidate, const Points& points) {
  return std::any_of(points.begin(), points.end(), [&candidate](const auto& entry) {
    const Result* result = entry.second.result_of(candidate);
    return result != nullptr && !result->is_right;
  });
}

/// A point speaks for the sizes from three quarters to one and a half of its own, so that neighbouring powers
/// of two meet, and no further than half way to the next point.
Interval reach_of(Points::const_iterator first, Points::const_iterator last, const Points& points) {
  Interval reach{first->first - first->first / 4, last->first + last->first / 2};
  if (first->first <= cache_line) reach.first = 0;
  reach.last = std::max(reach.last, cache_line);
  if (first != points.begin()) {
    reach.first = std::max(reach.first, (std::prev(first)->first + first->first + 1) / 2);
  }
  if (const auto next = std::next(last); next != points.end()) {
    reach.last = std::min(reach.last, (last->first + next->first) / 2);
  }
  return reach;
}

Range range_of(const Interval& bytes, const Candidate& candidate, const std::vector<double>& speedups) {
  const auto [least, most] = std::minmax_element(speedups.begin(), speedups.end());
  return {bytes, candidate, *least, *most};
}

std::vector<Range> ranges_by_size(const Points& points) {
  std::vector<Range> ranges;
  for (auto first = points.begin(); first != points.end();) {
    const Candidate& winner = first->second.winner;
    std::vector<double> speedups;
    auto past = first;
    do {
      if (is_tuned(past->second)) speedups.push_back(past->second.speedup());
      ++past;
    } while (past != points.end() && past->second.winner == winner &&
             are_near(std::prev(past)->first, past->first));
    if (!speedups.empty() && !was_ever_wrong(winner, points)) {
      ranges.push_back(range_of(reach_of(first, std::prev(past), points), winner, speedups));
    }
    first = past;
  }
  return ranges;
}

/// The winner with the best mean, among those that were compared with the default at every size and lost at
/// none.
std::vector<Range> range_for_all_sizes(const Points& points) {
  std::vector<Range> best;
  double best_mean = 1;
  for (const Candidate& candidate : winners_of(points)) {
    std::vector<double> speedups;
    for (const auto& [bytes, point] : points) {
      const Confirmation* confirmation = point.confirmation_of(candidate);
      if (candidate == point.by_default) speedups.push_back(1);
      if (confirmation != nullptr) speedups.push_back(confirmation->speedup);
    }
    if (speedups.size() != points.size() || was_ever_wrong(candidate, points)) continue;
    const Range range = range_of({}, candidate, speedups);
    const double mean = geometric_mean(speedups);
    if (range.least_speedup * least_speedup >= 1 && mean > best_mean) {
      best = {range};
      best_mean = mean;
    }
  }
  return best;
}

}  // namespace

std::optional<Bytes> crossover_probe(const Points::value_type& lower, const Points::value_type& upper) {
  const auto& [small, below] = lower;
  const auto& [large, above] = upper;
  if (below.winner == above.winner) return std::nullopt;
  if (large <= 2 * small || large <= cache_line || !are_near(small, large)) return std::nullopt;
  // The power of two nearest to the geometric mean.
  const double middle = std::sqrt(static_cast<double>(small) * static_cast<double>(large));
  const Bytes probe = Bytes{1} << std::lround(std::log2(middle) - 1e-9);
  return small < probe && probe < large ? std::optional(probe) : std::nullopt;
}

const Confirmation* near_miss_of(const Point& point) {
  if (is_tuned(point) || point.confirmations.empty()) return nullptr;
  const Confirmation* const latest = point.confirmation_of(point.confirmations.front().candidate);
  const Result* const result = point.result_of(latest->candidate);
  return !latest->is_significant && latest->speedup >= least_speedup && result != nullptr && result->is_right
             ? latest
             : nullptr;
}

std::vector<Candidate> winners_of(const Points& points) {
  std::vector<Candidate> winners;
  for (const auto& [bytes, point] : points) {
    if (is_tuned(point)) winners.push_back(point.winner);
  }
  std::sort(winners.begin(), winners.end());
  winners.erase(std::unique(winners.begin(), winners.end()), winners.end());
  return winners;
}

std::vector<Range> winning_ranges(const Series& series, const Points& points) {
  if (points.empty()) return {};
  if (series.collective == Collective::barrier) return range_for_all_sizes(points);
  if (has_common_size(series.collective)) return ranges_by_size(points);
  const bool is_covered =
      points.begin()->first <= guard_sizes.front() && points.rbegin()->first >= guard_sizes.back();
  return is_covered ? range_for_all_sizes(points) : std::vector<Range>{};
}

}  // namespace tutti::tune
