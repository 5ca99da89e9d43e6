// Uses the plans' costs to spare the race those setups that repeat another, or cannot win on any machine.
// A setup is a candidate's rules.
#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "coll_base/rules/rule.hpp"

namespace tutti::tune {

class Shortlist {
 public:
  Shortlist(const Layout& layout, Mode mode, Bytes bytes) : layout_(layout), mode_(mode), bytes_(bytes) {}

  void add(const Rules& setup);
  /// It sets the pace and rules out its doubles, but is not listed.
  void add_rival(const Rules& setup);
  /// Adds the most promising of `others`, if it promises clearly more than `setup`.
  void add_best_improvement(const Rules& setup, std::span<const Rules> others);

  std::vector<Rules> distinct() const;
  std::vector<Rules> hopeful() const;

 private:
  /// Seconds on each of a few very different machines.
  using Estimates = std::array<double, 3>;
  /// Equal for setups that do the same.
  using Signature = std::pair<std::vector<const Algorithm*>, std::vector<std::uint64_t>>;
  struct Entry {
    Rules setup;
    Estimates estimates;
    Signature signature;
    bool is_listed = true;
    bool is_replayed = true;  ///< or else the estimates are those of its bottleneck
  };

  Entry appraise(const Rules& setup) const;
  void keep(Entry entry);

  const Layout& layout_;
  Mode mode_;
  Bytes bytes_;
  std::vector<Entry> entries_;
  std::set<Signature> signatures_;
};

}  // namespace tutti::tune
