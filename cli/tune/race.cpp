#include "cli/tune/race.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <ranges>

#include "coll_base/statistics.hpp"

namespace tutti::tune {

using bench::Timing;

Race::Race(Timer& timer, const Series& series, Bytes bytes, Candidate by_default, double deadline)
    : timer_(timer), series_(series), bytes_(bytes), by_default_(std::move(by_default)), deadline_(deadline) {
  constexpr int fewest_samples_of_a_race = 40;
  const std::span alone(&by_default_, 1);
  const auto require_time_for = [this](const auto& take_a_sample) {
    const double start = timer_.now();
    take_a_sample();
    const double needed = (timer_.now() - start) * fewest_samples_of_a_race;
    if (start + needed > deadline_) throw OutOfTime{needed};
  };
  timer_.prepare(series_, bytes_);
  require_time_for([&] { warm_up(alone); });
  if (series_.nodes == 1) return;

  // A link may allow a burst at more than its rate, as in clouds. This loop outlasts one of some
  // milliseconds.
  constexpr double steady_seconds = 0.012;
  constexpr double misleading = 1.3;
  const double in_bursts = median(time(alone, 3, false)[0].seconds);
  steady_calls_ = static_cast<int>(std::min(steady_seconds / in_bursts, 1e4)) + 1;
  are_bursts_misleading_ = time(alone, 1, true)[0].seconds[0] > misleading * in_bursts;
  if (are_bursts_misleading_)
    require_time_for(
        [&] { are_bursts_misleading_ = time(alone, 1, true)[0].seconds[0] > misleading * in_bursts; });
}

std::vector<Timing> Race::time(std::span<const Candidate> field, int rounds, bool is_steady) {
  if (timer_.now() > deadline_) throw OutOfTime{std::numeric_limits<double>::infinity()};
  std::vector<Timing> timings = timer_.time(field, rounds, is_steady ? steady_calls_ : 0);
  for (std::size_t index = 0; index < field.size(); ++index) {
    if (!timings[index].is_right) standings_[field[index]].is_right = false;
  }
  return timings;
}

void Race::warm_up(std::span<const Candidate> field) {
  std::vector<Candidate> cold;
  for (const Candidate& candidate : field) {
    if (standings_.try_emplace(candidate).second) cold.push_back(candidate);
  }
  if (!cold.empty()) time(cold, 1, false);
}

std::vector<Candidate> Race::heat(std::span<const Candidate> field) {
  static constexpr std::array stages{Heat::Stage{2, 1.6, 8}, Heat::Stage{3, 1.25, 4}, Heat::Stage{6, 1, 1}};
  return run_stages(field, stages);
}

std::vector<Candidate> Race::full_heat(std::span<const Candidate> field, int rounds) {
  return run_stages(field, std::array{Heat::Stage{rounds, 1, 1}});
}

std::vector<Candidate> Race::run_stages(std::span<const Candidate> field,
                                        std::span<const Heat::Stage> stages) {
  // Fast calls get more rounds, since those cost next to nothing.
  constexpr double shortest_stage = 2e-3;
  constexpr int most_repeats = 8;

  std::vector<Candidate> entrants{by_default_};
  for (const Candidate& candidate : field) {
    if (!std::ranges::contains(entrants, candidate)) entrants.push_back(candidate);
  }
  warm_up(entrants);
  const auto named = [&](const std::vector<int>& numbers) {
    return std::vector<Candidate>(
        std::from_range, numbers | std::views::transform([&](int number) { return entrants[number]; }));
  };

  Heat heat(entrants.size(), stages);
  for (; !heat.has_ended(); heat.end_stage()) {
    const std::vector<int> running = heat.running();
    const double start = timer_.now();
    for (int repeat = 0; repeat == 0 || (repeat < most_repeats && timer_.now() < start + shortest_stage);
         ++repeat) {
      for (const auto& [entrant, timing] :
           std::views::zip(running, time(named(running), heat.rounds(), are_bursts_misleading_))) {
        heat.add(entrant, timing.seconds);
        standings_[entrants[entrant]].rounds += heat.rounds();
      }
    }
    for (const int entrant : running) {
      if (entrant != 0 && !standings_[entrants[entrant]].is_right) heat.disqualify(entrant);
    }
  }
  for (const int entrant : heat.ranking()) standings_[entrants[entrant]].speedup = heat.speedup_of(entrant);
  default_seconds_.append_range(heat.seconds_of(0));
  return named(heat.ranking());
}

Confirmation Race::duel(const Candidate& candidate, double least) {
  constexpr int patient_rounds = 32;
  constexpr double patient_seconds = 0.1;

  Duel duel(least, 4 * patient_rounds);
  Standing& standing = standings_[candidate];
  std::array pair{by_default_, candidate};
  const double start = timer_.now();
  while (!duel.has_ended() && standing.is_right &&
         (duel.rounds_so_far() < patient_rounds || timer_.now() < start + patient_seconds)) {
    // New communicators, made in the other order, so that neither keeps a lucky place in memory.
    timer_.prepare(series_, bytes_);
    std::swap(pair[0], pair[1]);
    time(pair, 1, false);
    const std::vector<Timing> timings = time(pair, duel.rounds(), true);
    const std::size_t own = pair[0] == candidate ? 0 : 1;
    duel.add(timings[1 - own].seconds, timings[own].seconds);
  }
  if (duel.rounds_so_far() == 0) return {candidate};
  standing.speedup = duel.speedup();
  standing.rounds += duel.rounds_so_far();
  return {candidate, duel.speedup(), duel.is_won() && standing.is_right};
}

Confirmation Race::confirm(const Candidate& candidate) {
  return duel(candidate, timer_.has_bound_ranks() ? least_speedup : least_unbound_speedup);
}

Confirmation Race::confirm_at_length(const Candidate& candidate) {
  constexpr std::size_t duels = 3;
  std::vector<double> gains;
  bool has_won = true;
  while (has_won && gains.size() < duels) {
    const Confirmation outcome =
        duel(candidate, timer_.has_bound_ranks() ? least_speedup : least_repeated_unbound_speedup);
    gains.push_back(outcome.speedup);
    has_won = outcome.is_significant;
  }
  return {candidate, standings_[candidate].speedup = median(gains), has_won};
}

void Race::record(Point& point) const {
  constexpr double microseconds = 1e6;
  const Result* earlier = point.result_of(by_default_);
  const double scale = earlier != nullptr ? earlier->microseconds : median(default_seconds_) * microseconds;
  for (const auto& [candidate, standing] : standings_) {
    if (standing.rounds > 0)
      point.record({candidate, scale / standing.speedup, standing.rounds, standing.is_right});
  }
}

}  // namespace tutti::tune
