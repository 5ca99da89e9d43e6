// How `auto` learns which candidate is fastest for one size class on one communicator.
//
// A study changes course only by counting calls, and at meetings, where all ranks pool their times and get
// the same figures back. So they all run the same candidate in every call, whatever their own clocks say.
#pragma once

#include <cstdint>
#include <optional>

#include "coll_base/decision.hpp"
#include "coll_base/race.hpp"
#include "coll_base/recycler.hpp"

namespace tutti {

/// No rank can end such a call before all have begun it.
bool synchronises(const Query& query);

class Study {
 public:
  struct Turn {
    int candidate;
    std::uint64_t ticket;  ///< 0 unless the call is to be timed
  };
  enum class News : std::uint8_t { none, race_begins, race_ends, lesson_adopted };

  /// Unless the communicator is the first of its members, it soon asks what an earlier one has learned.
  Study(const Candidates& candidates, bool may_inherit);

  const Candidates& candidates() const { return *candidates_; }
  /// It needs a meeting to go on. Until then, calls run on the favourite.
  bool is_due() const { return calls_ == stage_end_; }
  /// Whether the ranks may wait for each other at its own calls. Programs rely on the senders of the others
  /// running ahead, so those studies meet at the next call that synchronises.
  bool may_meet() const;
  Turn take_turn();
  void record(std::uint64_t ticket, double seconds);

  /// What this rank brings to the meeting. `inherited` is the candidate that an earlier communicator chose.
  List<double> figures(std::optional<int> inherited) const;
  /// Takes the greatest of each figure over all ranks.
  News conclude(std::span<const double> maxima);

  int favourite() const { return favourite_; }
  /// Of the favourite over the starting choice.
  double speedup() const { return speedup_; }

 private:
  struct Sample {
    double seconds = 0;
    int calls = 0;
  };
  struct Race {
    std::vector<int> entrants;  ///< candidates; the favourite comes first
    int burst;                  ///< calls for one sample, of which the first is not timed
    Heat heat;
    std::optional<Duel> duel{};
    std::vector<int> running{};  ///< entrants
    int rounds = 0;
    std::vector<Sample> samples{};  ///< by place among the running, and round
  };

  void wait_until(std::uint64_t calls);
  News look(std::span<const double> maxima);
  void begin_stage();
  News end_stage(std::span<const double> maxima);
  void rest();
  /// The place among the running, and the round.
  std::pair<int, int> slot_of(std::uint64_t call) const;
  double sign() const;

  const Candidates* candidates_;
  int favourite_ = 0;
  double speedup_ = 1;
  bool may_inherit_;
  std::uint64_t calls_ = 0;
  std::uint64_t stage_start_ = 0;
  std::uint64_t stage_end_ = 0;
  Sample pace_;  ///< of the last calls before a look
  std::unique_ptr<Race> race_;
};

}  // namespace tutti
