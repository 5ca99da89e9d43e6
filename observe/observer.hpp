// Tells the counters, the trace and the profile of one communicator's calls. It needs the engine's lock.
#pragma once

#include <memory>

#include "engine/operation.hpp"
#include "observe/counters.hpp"
#include "observe/ledger.hpp"
#include "observe/trace.hpp"

namespace tutti::observe {

class Callers;

class Observer {
 public:
  /// All ranks decide alike, so only rank 0 traces, and counts the rules that are passed over. Without a
  /// profile, the ledger and the callers are null.
  Observer(const engine::Communicator& communicator, const Selector& selector, bool traces, Ledger* ledger,
           Callers* callers);

  bool profiles() const { return meter_ != nullptr && !meter_->ledger.is_paused(); }
  /// Each time that a call starts to run. The reading is null unless it `profiles`.
  void begin(const engine::Operation& operation, Reading* reading) {
    const Call& call = operation.call();
    Bytes bytes = call.bytes;
    std::size_t blocks = 1;
    if (!has_common_size(call.collective) && !call.outputs.empty()) {
      blocks = call.outputs.size();
      bytes = 0;
      for (const Block& block : call.outputs) bytes += block.size;
    }
    count_call(call.collective, is_rooted(call.collective) ? call.bytes : bytes);
    if (trace_ || reading != nullptr) [[unlikely]]
      watch(operation, bytes / blocks, reading);
  }
  /// After its start, if the algorithm has turned to another.
  void note(const Decision& decision, const Substitution* substitution) {
    if (trace_ && substitution != nullptr) trace_->note(decision, *substitution);
  }

  // For a profile.
  void end_blocking(const engine::Operation& operation, const tutti_arguments& arguments, Reading& reading);
  /// For the others, when the program makes or starts them.
  void arrive(const engine::Operation& operation, const tutti_arguments& arguments, Reading& reading);
  void arrive(const engine::Operation& operation, const Caller* caller, Reading& reading);
  const Caller* find_caller(const engine::Operation& operation, const tutti_arguments& arguments) const;

 private:
  /// Where the latest call of each collective was counted.
  struct Latest {
    Query query;
    Decision decision;
    std::string name;
    Row* row = nullptr;
    std::vector<std::uint64_t*> refusals;
    unsigned calls = 0;
  };
  /// Of the calls of one mode.
  struct Sequence {
    std::uint32_t position = 0;
    std::uint32_t repeats = 0;  ///< calls at that position
    Clock::time_point previous = Clock::now();
  };
  struct Meter {
    const Selector& selector;
    Ledger& ledger;
    Callers& callers;
    std::uint64_t communicator;
    std::array<Latest, all_collectives.size()> latest{};
    std::array<Sequence, all_modes.size()> sequences{};
  };

  void watch(const engine::Operation& operation, Bytes bytes, Reading* reading);
  void arrive(const engine::Operation& operation, const tutti_arguments& arguments, bool is_long,
              Reading& reading);

  std::unique_ptr<Trace> trace_;
  std::unique_ptr<Meter> meter_;
};

}  // namespace tutti::observe
