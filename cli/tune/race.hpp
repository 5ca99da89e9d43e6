// Finds the fastest candidate for one call of one size, with as few samples as will do.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "cli/tune/timer.hpp"
#include "coll_base/race.hpp"

namespace tutti::tune {

/// A smaller gain is not worth a rule. Two communicators with the same algorithm can differ by nearly as
/// much.
inline constexpr double least_speedup = 1.03;
/// Among unbound ranks, smaller gains often turn into losses in the next job.
inline constexpr double least_unbound_speedup = 1.25;
/// Unless they show again and again.
inline constexpr double least_repeated_unbound_speedup = 1.08;

/// Thrown when a measurement cannot be finished by the deadline.
struct OutOfTime {
  double seconds_needed;
};

class Race {
 public:
  Race(Timer& timer, const Series& series, Bytes bytes, Candidate by_default, double deadline);

  /// Drops the losers in stages. Returns the field without those that gave a wrong result, and with the
  /// default, fastest first.
  std::vector<Candidate> heat(std::span<const Candidate> field);
  /// Drops nobody.
  std::vector<Candidate> full_heat(std::span<const Candidate> field, int rounds);
  /// Compares with the default anew, because the winner of a race may only have been lucky.
  Confirmation confirm(const Candidate& candidate);
  /// For a near miss: it must now win several times, but by less.
  Confirmation confirm_at_length(const Candidate& candidate);

  bool has_timed(const Candidate& candidate) const { return standings_.contains(candidate); }
  /// Over the default, in the candidate's latest heat.
  double speedup_of(const Candidate& candidate) const { return standings_.at(candidate).speedup; }
  /// Adds the results. Times are scaled to the point's time for the default, which takes out the machine's
  /// drift.
  void record(Point& point) const;

 private:
  struct Standing {
    double speedup = 1;
    int rounds = 0;
    bool is_right = true;
  };

  std::vector<Candidate> run_stages(std::span<const Candidate> field, std::span<const Heat::Stage> stages);
  Confirmation duel(const Candidate& candidate, double least);
  void warm_up(std::span<const Candidate> field);
  std::vector<bench::Timing> time(std::span<const Candidate> field, int rounds, bool is_steady);

  Timer& timer_;
  Series series_;
  Bytes bytes_;
  Candidate by_default_;
  double deadline_;
  int steady_calls_ = 0;  ///< 0 where no link is involved
  bool are_bursts_misleading_ = false;
  std::map<Candidate, Standing> standings_;
  std::vector<double> default_seconds_;
};

}  // namespace tutti::tune
