// Set arithmetic on the values and conditions of rules.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "coll_base/rules/rule.hpp"

namespace tutti {

struct Key {
  std::string_view name;
  Values Conditions::* values;
  bool is_size;
};

inline constexpr std::array<Key, 5> condition_keys{{{"nodes", &Conditions::nodes, false},
                                                    {"ppn", &Conditions::ppn, false},
                                                    {"ranks", &Conditions::ranks, false},
                                                    {"bytes", &Conditions::bytes, true},
                                                    {"total", &Conditions::total, true}}};

/// Sorts and merges. A list that covers everything becomes "not given".
Values make_values(std::vector<Interval> intervals);

/// The intervals, with "not given" spelled out.
std::span<const Interval> intervals_of(const Values& values);

/// From the least value to the greatest.
inline Interval hull(const Values& values) {
  return values.empty() ? Interval{} : Interval{values.front().first, values.back().last};
}

// These give nothing where the result is the empty set.
std::optional<Values> intersect(const Values& left, const Values& right);
std::optional<Values> subtract(const Values& left, const Values& right);
std::optional<Conditions> intersect(const Conditions& left, const Conditions& right);

/// Disjoint pieces that together hold what is in `left` but not in `right`.
std::vector<Conditions> subtract(Conditions left, const Conditions& right);

/// The needs that conditions can express.
inline constexpr std::array<Need, 3> layout_needs{Need::two_ranks, Need::one_node, Need::several_nodes};
Conditions conditions_for(Need need, Level level);

/// Hands out each value once, to the first that asks for it.
class Unclaimed {
 public:
  /// The parts of `wanted` that were still free, in rising order.
  std::vector<Interval> claim(const Interval& wanted);
  bool has_any_of(const Values& values) const;

 private:
  std::map<std::uint64_t, std::uint64_t> first_by_last_{{unbounded, 0}};
};

constexpr std::uint64_t saturating_multiply(std::uint64_t left, std::uint64_t right) {
  return right != 0 && left > unbounded / right ? unbounded : left * right;
}

}  // namespace tutti
