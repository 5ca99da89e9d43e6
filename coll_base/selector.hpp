// Picks the rule for a call: the first that matches and whose algorithm can serve it.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "coll_base/decision.hpp"

namespace tutti {

struct PassedOver {
  const Rule* rule;
  Need need;
};

/// A value for every size, found in constant time.
template <class Value>
class SizeTable {
 public:
  struct Entry {
    Bytes last;
    Value value;
  };
  /// The entries are sorted, and the last one is unbounded.
  explicit SizeTable(std::vector<Entry> entries)
      : entries_(std::move(entries)),
        cap_(entries_.size() > 1 ? entries_[entries_.size() - 2].last + 1 : 0),
        precision_(std::min(static_cast<int>(std::bit_width(entries_.size())) - 1, 16)) {
    first_in_bucket_.reserve(bucket_of(cap_) + 1);
    for (std::uint32_t entry = 0; entry < entries_.size(); ++entry)
      first_in_bucket_.resize(bucket_of(entries_[entry].last) + 1, entry);
  }

  const Entry& find(Bytes total) const {
    const Entry* entry = &entries_[first_in_bucket_[bucket_of(total)]];
    while (entry->last < total) ++entry;
    return *entry;
  }

 private:
  /// The size as a small floating-point number, capped after the last threshold.
  std::size_t bucket_of(Bytes total) const {
    total = std::min(total, cap_);
    const int dropped = std::max(static_cast<int>(std::bit_width(total)) - precision_ - 1, 0);
    return (static_cast<std::size_t>(dropped) << precision_) + (total >> dropped);
  }

  std::vector<Entry> entries_;
  std::vector<std::uint32_t> first_in_bucket_;
  Bytes cap_;
  int precision_;
};

/// The rules cut down to one shape of communicator. Any thread may use it.
class Selector {
 public:
  /// The sources are in order of precedence and must outlive the selector. The defaults follow them.
  Selector(std::vector<const Rules*> sources, const Shape& shape, Cpu cpu = Cpu::other,
           bool is_reproducible = false);

  /// The rule that wins, which may say `auto`.
  const Rule& choose(const Query& query, Level level = Level::whole) const {
    return *rules_for(query, level).find(query.total).value;
  }
  /// What runs, with the starting choice in the place of `auto`.
  const Decision& decide(const Query& query) const {
    const auto* table = decisions_[slot_of(query)].load(std::memory_order_acquire);
    return (table != nullptr ? *table : build_decisions(query)).find(query.total).value;
  }
  /// The rules ahead of the winner that match the call but cannot serve it.
  std::vector<PassedOver> passed_over(const Query& query, Level level = Level::whole) const;
  const Shape& shape() const { return shape_; }
  bool is_reproducible() const { return is_reproducible_; }
  /// With the default rules alone, for Tutti's own calls.
  const Selector& defaults() const;

 private:
  static constexpr std::size_t slots = all_collectives.size() * all_modes.size() * 2;
  static std::size_t slot_of(const Query& query) {
    return (index_of(query.collective) * all_modes.size() + index_of(query.mode)) * 2 +
           (query.commutative ? 1 : 0);
  }
  const SizeTable<const Rule*>& rules_for(const Query& query, Level level) const;
  const SizeTable<Decision>& build_decisions(Query query) const;
  Decision resolve_auto(const Query& query, const Decision& named, Bytes& last) const;
  std::vector<const Rule*> matching_any_size(const Query& query, Level level) const;
  std::optional<Need> unmet_need_of(const Rule& rule, const Query& query) const;

  std::vector<const Rules*> sources_;
  Shape shape_;
  Cpu cpu_;
  bool is_reproducible_;
  mutable std::array<std::atomic<const SizeTable<Decision>*>, slots> decisions_{};

  mutable std::recursive_mutex mutex_;  ///< for the rest
  mutable std::array<std::unique_ptr<SizeTable<const Rule*>>, slots * all_levels.size()> rules_;
  mutable std::deque<SizeTable<Decision>> owned_;
  mutable std::deque<Candidates> candidates_;
  mutable std::unique_ptr<Selector> defaults_;
};

}  // namespace tutti
