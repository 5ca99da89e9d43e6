// Tells the counters, the trace and the profile of one communicator's calls. It needs the engine's lock.
#pragma once

#include <functional>
#include <memory>

#include "coll_base/schedule.hpp"
#include "observe/counters.hpp"
#include "observe/ledger.hpp"
#include "observe/trace.hpp"

namespace tutti::observe {

/// One call's part of the profile.
class Reading {
 public:
  /// Null without a profile.
  engine::Tally* tally() { return row_ != nullptr ? &tally_ : nullptr; }
  void record(Clock::duration inside, Clock::duration in_flight) {
    row_->record(call_bytes_, inside, in_flight, tally_);
  }

 private:
  friend class Observer;
  Row* row_ = nullptr;
  Bytes call_bytes_ = 0;
  engine::Tally tally_;
};

class Observer {
 public:
  /// All ranks decide alike, so only the one that `speaks` traces, and counts the rules that are passed over.
  /// The ledger may be null. `name` gives the communicator's name, which may change.
  Observer(const Selector& selector, bool speaks, bool traces, Ledger* ledger,
           std::function<std::string_view()> name);

  bool profiles() const { return meter_ != nullptr; }
  /// Each time that a call starts.
  void begin(const Call& call, const Query& query, const Decision& decision, Reading& reading) {
    Bytes bytes = call.bytes;
    std::size_t blocks = 1;
    if (!has_common_size(call.collective) && !is_rooted(call.collective)) {
      blocks = std::max(call.outputs.size(), 1UZ);
      bytes = 0;
      for (const Block& block : call.outputs) bytes += block.size;
    }
    count_call(call.collective, bytes);
    reading.row_ = nullptr;
    if (trace_ || meter_) [[unlikely]]
      watch(query, decision, bytes / blocks, reading);
  }
  /// After its start, if the algorithm has turned to another.
  void note(const Decision& decision, const Substitution* substitution) {
    if (trace_ && substitution != nullptr) trace_->note(decision, *substitution);
  }

 private:
  /// Where the latest call of each collective was counted.
  struct Latest {
    Query query;
    std::string name;
    Row* row = nullptr;
    std::vector<std::uint64_t*> refusals;
  };
  struct Meter {
    const Selector& selector;
    bool speaks;
    Ledger& ledger;
    std::function<std::string_view()> name;
    std::array<Latest, all_collectives.size()> latest{};
  };

  void watch(const Query& query, const Decision& decision, Bytes bytes, Reading& reading);

  std::unique_ptr<Trace> trace_;
  std::unique_ptr<Meter> meter_;
};

}  // namespace tutti::observe
