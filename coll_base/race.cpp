#include "coll_base/race.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "coll_base/statistics.hpp"

namespace tutti {
namespace {

constexpr int fewest_duel_rounds = 8;

/// Disturbances only ever add time, so of two samples the faster says more.
double typical_of(const std::vector<double>& seconds) {
  return seconds.size() == 2 ? quantile(seconds, 0) : median(seconds);
}

}  // namespace

Heat::Heat(std::size_t entrants, std::span<const Stage> stages)
    : stages_(stages), running_(entrants), speedups_(entrants, 1), seconds_(entrants) {
  std::ranges::iota(running_, 0);
}

void Heat::disqualify(int entrant) {
  std::erase(running_, entrant);
  std::erase(ranking_, entrant);
}

void Heat::end_stage() {
  const Stage stage = stages_.front();
  stages_ = stages_.subspan(1);
  for (const int entrant : running_)
    speedups_[entrant] = typical_of(seconds_[0]) / typical_of(seconds_[entrant]);
  std::ranges::stable_sort(running_, std::greater(), [this](int entrant) { return speedups_[entrant]; });
  // Those that were dropped earlier keep their places behind these.
  std::erase_if(ranking_, [this](int entrant) { return std::ranges::contains(running_, entrant); });
  ranking_.insert_range(ranking_.begin(), running_);

  const double needed = speedups_[running_.front()] / stage.tolerance;
  running_.resize(std::min(running_.size(), stage.places));
  std::erase_if(running_, [&](int entrant) { return speedups_[entrant] < needed; });
  if (running_.size() == 1) stages_ = {};
  if (!std::ranges::contains(running_, 0)) running_.push_back(0);
}

int Duel::rounds() const { return std::max(rounds_so_far(), fewest_duel_rounds / 2); }

void Duel::add(std::span<const double> incumbent, std::span<const double> challenger) {
  speedups_.append_range(speedups(incumbent, challenger));
}

double Duel::speedup() const { return median(speedups_); }

bool Duel::is_won() const {
  // Small enough to allow for looking at the outcome several times.
  constexpr double significance = 0.005;
  const auto wins = std::ranges::count_if(speedups_, [](double each) { return each > 1; });
  return chance_of_luck(static_cast<int>(wins), rounds_so_far()) <= significance &&
         speedup() >= least_speedup_;
}

bool Duel::has_ended() const {
  return rounds_so_far() >= fewest_duel_rounds &&
         (speedup() < least_speedup_ || is_won() || rounds_so_far() >= most_rounds_);
}

double chance_of_luck(int wins, int rounds) {
  double chance = 0;
  double of_exactly = std::ldexp(1, -rounds);
  for (int losses = 0; losses <= rounds - wins; ++losses) {
    chance += of_exactly;
    of_exactly *= static_cast<double>(rounds - losses) / (losses + 1);
  }
  return chance;
}

}  // namespace tutti
