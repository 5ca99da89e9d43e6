// Picks the rule for a call: the first that matches and whose algorithm can serve it.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <memory>
#include <mutex>
#include <vector>

#include "coll_base/fieldwise.hpp"
#include "coll_base/rules/rule.hpp"

namespace tutti {

/// What rules can see of a call.
struct Query {
  Collective collective{};
  Mode mode = Mode::blocking;
  Bytes total = 0;  ///< `bytes` is this divided by the number of ranks
  bool commutative = true;
  [[no_unique_address]] Fieldwise fieldwise{};

  bool operator==(const Query&) const = default;
};

/// The stages are null unless the algorithm is `han`.
struct Decision {
  const Rule* whole = nullptr;
  const Rule* intra = nullptr;
  const Rule* inter = nullptr;
  [[no_unique_address]] Fieldwise fieldwise{};

  bool operator==(const Decision&) const = default;
};

struct PassedOver {
  const Rule* rule;
  Need need;
};

/// The winning rule for every size, found in constant time.
class SizeTable {
 public:
  struct Entry {
    Bytes last;
    const Rule* rule;
  };
  /// The entries are sorted, and the last one is unbounded.
  explicit SizeTable(std::vector<Entry> entries);

  const Rule* find(Bytes total) const {
    const Entry* entry = &entries_[first_in_bucket_[bucket_of(total)]];
    while (entry->last < total) ++entry;
    return entry->rule;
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
  Selector(std::vector<const Rules*> sources, const Shape& shape, Cpu cpu = Cpu::other);

  const Rule& choose(const Query& query, Level level = Level::whole) const {
    const SizeTable* table = tables_[slot_of(query, level)].load(std::memory_order_acquire);
    return *(table != nullptr ? *table : build_table(query, level)).find(query.total);
  }
  Decision decide(const Query& query) const;
  /// The rules ahead of the winner that match the call but cannot serve it.
  std::vector<PassedOver> passed_over(const Query& query, Level level = Level::whole) const;
  const Shape& shape() const { return shape_; }

 private:
  static std::size_t slot_of(const Query& query, Level level) {
    return ((index_of(query.collective) * all_modes.size() + index_of(query.mode)) * all_levels.size() +
            index_of(level)) *
               2 +
           (query.commutative ? 1 : 0);
  }
  const SizeTable& build_table(const Query& query, Level level) const;
  std::vector<const Rule*> matching_any_size(const Query& query, Level level) const;

  std::vector<const Rules*> sources_;
  Shape shape_;
  Cpu cpu_;
  mutable std::array<std::atomic<const SizeTable*>,
                     all_collectives.size() * all_modes.size() * all_levels.size() * 2>
      tables_{};
  mutable std::vector<std::unique_ptr<SizeTable>> owned_;
  mutable std::mutex mutex_;
};

}  // namespace tutti
