// Remembers the decision and plans of recent calls. Keys are packed sizes and offsets, never handles or
// pointers to arguments, so a reused address or a changed count array cannot hit a stale plan.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <unordered_map>

#include "coll_base/schedule.hpp"
#include "engine/local_ptr.hpp"
#include "engine/profiler.hpp"

namespace tutti::engine {

struct PreparedCall {
  Call call;
  Decision decision;
  std::optional<Schedule> schedule;  ///< none for `stock`, or if nothing moves
  bool is_for_stock = false;
  Bytes counted_bytes = 0;
  std::unique_ptr<Meter> meter;
  /// For a schedule that needs counts: what the last counts led to.
  LocalPtr<PreparedCall> with_counts;

  /// A measure of its memory.
  std::size_t weight() const {
    return (schedule ? schedule->stored_steps() : 0) + call.inputs.size() + call.outputs.size();
  }
};

class PlanCache {
 public:
  /// The reference is valid until the next call.
  template <class Prepare>
  const LocalPtr<PreparedCall>& find(const Call& call, Prepare prepare) {
    const std::size_t hash = hash_of(call);
    const auto*& recent = recent_[hash % recent_.size()];
    if (recent == nullptr || (*recent)->call != call) {
      const auto known = entries_.find(hash);
      const bool is_known = known != entries_.end() && known->second->call == call;
      recent = is_known ? &known->second : &insert(hash, prepare());
    }
    return *recent;
  }

 private:
  /// Enough for a moving root on a few hundred ranks; bounded in steps, too, for very large communicators.
  static constexpr std::size_t most_entries = 512;
  static constexpr std::size_t most_steps = std::size_t{1} << 17;

  static std::size_t hash_of(const Call& call) {
    constexpr std::uint64_t golden = 0x9e3779b97f4a7c15;
    std::uint64_t hash = (call.bytes * golden + call.unit) * golden +
                         (static_cast<std::uint64_t>(call.root) << 8) + (index_of(call.collective) << 2) +
                         (call.in_place ? 2 : 0) + (call.commutative ? 1 : 0);
    for (const Block& block : call.inputs) hash = (hash + block.size) * golden + block.offset;
    for (const Block& block : call.outputs) hash = (hash + block.size) * golden + block.offset;
    hash *= golden;
    return hash ^ hash >> 32;
  }

  const LocalPtr<PreparedCall>& insert(std::size_t hash, LocalPtr<PreparedCall> prepared) {
    const std::size_t steps = prepared->weight();
    if (entries_.size() == most_entries || steps_ + steps > most_steps) {
      entries_.clear();
      recent_ = {};
      steps_ = 0;
    }
    steps_ += steps;
    return entries_[hash] = std::move(prepared);
  }

  std::array<const LocalPtr<PreparedCall>*, 64> recent_{};
  std::unordered_map<std::size_t, LocalPtr<PreparedCall>> entries_;
  std::size_t steps_ = 0;
};

}  // namespace tutti::engine
