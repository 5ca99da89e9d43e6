// Finds the fastest candidate for one call of one size, with as few samples as will do.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "cli/tune/timer.hpp"

namespace tutti::tune {

/// A smaller gain is not worth a rule. Two communicators with the same algorithm can differ by nearly as
/// much.
inline constexpr double least_speedup = 1.03;
/// Among unbound ranks, smaller gains often turn into losses in the next job.
inline constexpr double least_unbound_speedup = 1.25;

/// Thrown when a measurement cannot be finished by the deadline.
struct OutOfTime {
  double seconds_needed;
};

/// The chance of at least `wins` out of `rounds` for a candidate that is no better than its rival.
double chance_of_luck(int wins, int rounds);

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

  bool has_timed(const Candidate& candidate) const { return standings_.contains(candidate); }
  /// Over the default, in the candidate's latest heat.
  double speedup_of(const Candidate& candidate) const { return standings_.at(candidate).speedup; }
  /// Adds the results. Times are scaled to the point's time for the default, which takes out the machine's
  /// drift.
  void record(Point& point) const;

 private:
  struct Stage {
    int rounds;
    double tolerance;  ///< those that are slower than the leader by this factor are dropped
    std::size_t places;
  };
  struct Standing {
    double speedup = 1;
    int rounds = 0;
    bool is_right = true;
  };

  std::vector<Candidate> run_stages(std::span<const Candidate> field, std::span<const Stage> stages);
  void warm_up(std::span<const Candidate> field);
  std::vector<bench::Timing> time(std::span<const Candidate> field, int rounds);

  Timer& timer_;
  Series series_;
  Bytes bytes_;
  Candidate by_default_;
  double deadline_;
  std::map<Candidate, Standing> standings_;
  std::vector<double> default_seconds_;
};

}  // namespace tutti::tune
