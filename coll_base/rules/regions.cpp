#include "coll_base/rules/regions.hpp"

#include <algorithm>

namespace tutti {

Values make_values(std::vector<Interval> intervals) {
  std::sort(intervals.begin(), intervals.end(),
            [](const Interval& left, const Interval& right) { return left.first < right.first; });
  std::size_t kept = 0;
  for (const Interval& next : intervals) {
    if (kept > 0 && (intervals[kept - 1].last == unbounded || next.first <= intervals[kept - 1].last + 1)) {
      intervals[kept - 1].last = std::max(intervals[kept - 1].last, next.last);
    } else {
      intervals[kept++] = next;
    }
  }
  intervals.resize(kept == 1 && intervals.front() == Interval{} ? 0 : kept);
  return intervals;
}

std::span<const Interval> intervals_of(const Values& values) {
  static constexpr Interval everything;
  return values.empty() ? std::span(&everything, 1) : std::span(values);
}

std::optional<Values> intersect(const Values& left, const Values& right) {
  if (left.empty()) return right;
  if (right.empty()) return left;
  Values both;
  for (auto a = left.begin(), b = right.begin(); a != left.end() && b != right.end();) {
    const Interval overlap{std::max(a->first, b->first), std::min(a->last, b->last)};
    if (overlap.first <= overlap.last) both.push_back(overlap);
    ++(a->last < b->last ? a : b);
  }
  if (both.empty()) return std::nullopt;
  return both;
}

std::optional<Values> subtract(const Values& left, const Values& right) {
  Values others;
  std::uint64_t next = 0;
  for (const Interval& interval : intervals_of(right)) {
    if (interval.first > next) others.push_back({next, interval.first - 1});
    next = interval.last + 1;
  }
  if (hull(right).last != unbounded) others.push_back({next, unbounded});
  if (others.empty()) return std::nullopt;
  return intersect(left, others);
}

std::optional<Conditions> intersect(const Conditions& left, const Conditions& right) {
  Conditions both;
  for (const Key& key : condition_keys) {
    auto values = intersect(left.*key.values, right.*key.values);
    if (!values) return std::nullopt;
    both.*key.values = std::move(*values);
  }
  return both;
}

std::vector<Conditions> subtract(Conditions left, const Conditions& right) {
  const auto both = intersect(left, right);
  if (!both) return {std::move(left)};
  std::vector<Conditions> pieces;
  for (const Key& key : condition_keys) {
    if (auto outside = subtract(left.*key.values, right.*key.values)) {
      pieces.emplace_back(left).*key.values = std::move(*outside);
    }
    left.*key.values = *both.*key.values;
  }
  return pieces;
}

Conditions conditions_for(Need need, Level level) {
  if (need == Need::one_node) return {.nodes = {{1, 1}}};
  if (need == Need::several_nodes) return {.nodes = {{2, unbounded}}};
  return level == Level::inter ? Conditions{.nodes = {{2, 2}}} : Conditions{.ranks = {{2, 2}}};
}

std::vector<Interval> Unclaimed::claim(const Interval& wanted) {
  std::vector<Interval> claimed;
  auto gap = first_by_last_.lower_bound(wanted.first);
  while (gap != first_by_last_.end() && gap->second <= wanted.last) {
    const auto [last, first] = *gap;
    gap = first_by_last_.erase(gap);
    claimed.push_back({std::max(first, wanted.first), std::min(last, wanted.last)});
    if (first < wanted.first) first_by_last_.emplace(wanted.first - 1, first);
    if (last > wanted.last) first_by_last_.emplace(last, wanted.last + 1);
  }
  return claimed;
}

bool Unclaimed::has_any_of(const Values& values) const {
  const auto intervals = intervals_of(values);
  return std::any_of(intervals.begin(), intervals.end(), [this](const Interval& interval) {
    const auto gap = first_by_last_.lower_bound(interval.first);
    return gap != first_by_last_.end() && gap->second <= interval.last;
  });
}

}  // namespace tutti
