#include "cli/tune/race.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <limits>

#include "cli/bench/statistics.hpp"

namespace tutti::tune {
namespace {

using bench::Timing;

/// Disturbances only ever add time, so of two samples the faster says more.
double typical(const Timing& timing) {
  return timing.seconds.size() == 2 ? bench::quantile(timing.seconds, 0) : bench::median(timing.seconds);
}

}  // namespace

double chance_of_luck(int wins, int rounds) {
  double chance = 0;
  double of_exactly = std::pow(0.5, rounds);
  for (int losses = 0; losses <= rounds - wins; ++losses) {
    chance += of_exactly;
    of_exactly *= static_cast<double>(rounds - losses) / (losses + 1);
  }
  return chance;
}

Race::Race(Timer& timer, const Series& series, Bytes bytes, Candidate by_default, double deadline)
    : timer_(timer), series_(series), bytes_(bytes), by_default_(std::move(by_default)), deadline_(deadline) {
  constexpr int fewest_samples_of_a_race = 40;
  timer_.prepare(series_, bytes_);
  const double start = timer_.now();
  warm_up({&by_default_, 1});
  const double needed = (timer_.now() - start) * fewest_samples_of_a_race;
  if (start + needed > deadline_) throw OutOfTime{needed};
}

std::vector<Timing> Race::time(std::span<const Candidate> field, int rounds) {
  if (timer_.now() > deadline_) throw OutOfTime{std::numeric_limits<double>::infinity()};
  std::vector<Timing> timings = timer_.time(field, rounds);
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
  if (!cold.empty()) time(cold, 1);
}

std::vector<Candidate> Race::heat(std::span<const Candidate> field) {
  static constexpr std::array stages{Stage{2, 1.6, 8}, Stage{3, 1.25, 4}, Stage{6, 1, 1}};
  return run_stages(field, stages);
}

std::vector<Candidate> Race::full_heat(std::span<const Candidate> field, int rounds) {
  return run_stages(field, std::array{Stage{rounds, 1, 1}});
}

std::vector<Candidate> Race::run_stages(std::span<const Candidate> field, std::span<const Stage> stages) {
  // Fast calls get more rounds, since those cost next to nothing.
  constexpr double shortest_stage = 2e-3;
  constexpr int most_repeats = 8;

  // The default runs to the end, as the measure by which heats at different times are compared.
  std::vector<Candidate> running{by_default_};
  for (const Candidate& candidate : field) {
    if (std::find(running.begin(), running.end(), candidate) == running.end()) running.push_back(candidate);
  }
  warm_up(running);

  std::map<Candidate, Timing> samples;
  std::vector<Candidate> ranking;
  for (const Stage& stage : stages) {
    const double start = timer_.now();
    for (int repeat = 0; repeat == 0 || (repeat < most_repeats && timer_.now() < start + shortest_stage);
         ++repeat) {
      const std::vector<Timing> timings = time(running, stage.rounds);
      for (std::size_t index = 0; index < running.size(); ++index) {
        samples[running[index]].append(timings[index]);
        standings_[running[index]].rounds += stage.rounds;
      }
    }
    for (const Candidate& candidate : running) {
      standings_[candidate].speedup = typical(samples[by_default_]) / typical(samples[candidate]);
    }
    std::erase_if(running, [this](const Candidate& candidate) {
      return !standings_[candidate].is_right && candidate != by_default_;
    });
    std::stable_sort(running.begin(), running.end(), [this](const Candidate& left, const Candidate& right) {
      return speedup_of(left) > speedup_of(right);
    });

    // Those that were dropped earlier keep their places behind these.
    std::erase_if(ranking, [&](const Candidate& candidate) {
      return samples[candidate].seconds.size() == samples[by_default_].seconds.size();
    });
    ranking.insert(ranking.begin(), running.begin(), running.end());

    const double needed = speedup_of(running.front()) / stage.tolerance;
    running.resize(std::min(running.size(), stage.places));
    std::erase_if(running, [&](const Candidate& candidate) { return speedup_of(candidate) < needed; });
    if (running.size() == 1) break;
    if (std::find(running.begin(), running.end(), by_default_) == running.end())
      running.push_back(by_default_);
  }
  const std::vector<double>& seconds = samples[by_default_].seconds;
  default_seconds_.insert(default_seconds_.end(), seconds.begin(), seconds.end());
  return ranking;
}

Confirmation Race::confirm(const Candidate& candidate) {
  // Small enough to allow for looking at the outcome several times.
  constexpr double significance = 0.005;
  constexpr int fewest_rounds = 8;
  constexpr int patient_rounds = 32;
  constexpr double patient_seconds = 0.1;

  Confirmation confirmation{candidate};
  std::vector<double> speedups;
  std::array pair{by_default_, candidate};
  const double start = timer_.now();
  for (const int more : {4, 4, 8, 16, 32, 64}) {
    // New communicators, made in the other order, so that neither keeps a lucky place in memory.
    timer_.prepare(series_, bytes_);
    std::swap(pair[0], pair[1]);
    time(pair, 1);
    const std::vector<Timing> timings = time(pair, more);
    const std::size_t own = pair[0] == candidate ? 0 : 1;
    for (const double speedup : bench::speedups(timings[1 - own].seconds, timings[own].seconds)) {
      speedups.push_back(speedup);
    }

    const auto rounds = static_cast<int>(speedups.size());
    const auto wins =
        std::count_if(speedups.begin(), speedups.end(), [](double speedup) { return speedup > 1; });
    confirmation.speedup = bench::median(speedups);
    if (rounds < fewest_rounds) continue;
    const double needed = timer_.has_bound_ranks() ? least_speedup : least_unbound_speedup;
    if (confirmation.speedup < needed || !standings_[candidate].is_right) break;
    confirmation.is_significant = chance_of_luck(static_cast<int>(wins), rounds) <= significance;
    if (confirmation.is_significant) break;
    if (rounds >= patient_rounds && timer_.now() > start + patient_seconds) break;
  }
  standings_[candidate].speedup = confirmation.speedup;
  standings_[candidate].rounds += static_cast<int>(speedups.size());
  return confirmation;
}

void Race::record(Point& point) const {
  constexpr double microseconds = 1e6;
  const Result* earlier = point.result_of(by_default_);
  const double scale =
      earlier != nullptr ? earlier->microseconds : bench::median(default_seconds_) * microseconds;
  for (const auto& [candidate, standing] : standings_) {
    if (standing.rounds > 0)
      point.record({candidate, scale / standing.speedup, standing.rounds, standing.is_right});
  }
}

}  // namespace tutti::tune
