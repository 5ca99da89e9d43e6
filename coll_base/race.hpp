// The search that `auto` and `tutti tune` share: a heat drops the losers in stages, and a duel then shows
// whether the leader was more than lucky. Both only say what to time next. Entrants take turns, so that a
// slow spell hits all.
#pragma once

#include <span>
#include <vector>

namespace tutti {

/// Entrants are numbered from 0, which is the one in use. It runs to the end, as the measure of the others.
class Heat {
 public:
  struct Stage {
    int rounds;
    double tolerance;  ///< those that are slower than the leader by this factor are dropped
    std::size_t places;
  };

  /// The stages must outlive it.
  Heat(std::size_t entrants, std::span<const Stage> stages);

  bool has_ended() const { return stages_.empty(); }
  /// Each of these needs so many samples, or a multiple.
  const std::vector<int>& running() const { return running_; }
  int rounds() const { return stages_.front().rounds; }
  void add(int entrant, std::span<const double> seconds) { seconds_[entrant].append_range(seconds); }
  void disqualify(int entrant);
  void end_stage();

  /// Fastest first.
  const std::vector<int>& ranking() const { return ranking_; }
  /// Over entrant 0, in the last stage that it ran in.
  double speedup_of(int entrant) const { return speedups_[entrant]; }
  const std::vector<double>& seconds_of(int entrant) const { return seconds_[entrant]; }

 private:
  std::span<const Stage> stages_;
  std::vector<int> running_;
  std::vector<int> ranking_;
  std::vector<double> speedups_;
  std::vector<std::vector<double>> seconds_;
};

class Duel {
 public:
  /// The challenger must be so many times as fast, in so many rounds at most.
  Duel(double least_speedup, int most_rounds) : least_speedup_(least_speedup), most_rounds_(most_rounds) {}

  bool has_ended() const;
  /// How many to run next.
  int rounds() const;
  /// A time for each of those rounds.
  void add(std::span<const double> incumbent, std::span<const double> challenger);

  bool is_won() const;
  double speedup() const;
  int rounds_so_far() const { return static_cast<int>(speedups_.size()); }

 private:
  double least_speedup_;
  int most_rounds_;
  std::vector<double> speedups_;
};

/// The chance of at least `wins` out of `rounds` for a candidate that is no better than its rival.
double chance_of_luck(int wins, int rounds);

}  // namespace tutti
