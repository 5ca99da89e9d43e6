#include "coll_base/study.hpp"

#include <cmath>
#include <limits>

namespace tutti {
namespace {

/// A race costs about as much as a dozen calls more, so a class must have shown that it is in use. Calls that
/// take long are few even then.
constexpr std::uint64_t calls_before_a_race = 128;
constexpr std::uint64_t long_calls_before_a_race = 32;
constexpr double long_call_seconds = 5e-3;
constexpr double seconds_before_a_race = 2e-3;
constexpr std::uint64_t least_rest = 4096;
constexpr std::uint64_t most_rest = 1 << 18;
constexpr std::uint64_t calls_for_the_pace = 8;

constexpr double clear_gain = 1.06;
constexpr int most_duel_rounds = 32;
constexpr std::array auto_stages{Heat::Stage{2, 1.25, 3}, Heat::Stage{4, 1, 1}};
constexpr double no_figure = -std::numeric_limits<double>::infinity();

}  // namespace

bool synchronises(const Query& query) {
  using enum Collective;
  return EnumSet{allgather, allgatherv, allreduce, alltoall, barrier, reduce_scatter, reduce_scatter_block}
             .contains(query.collective) ||
         (query.collective == alltoallv && query.mode == Mode::blocking);
}

bool Study::may_meet() const {
  // From this size on, a sender waits for its receiver on stock too.
  constexpr Bytes long_message = 64 << 10;
  return synchronises(candidates_->query) || candidates_->bytes.first >= long_message;
}

Study::Study(const Candidates& candidates, bool may_inherit)
    : candidates_(&candidates), may_inherit_(may_inherit) {
  // Asking takes one short call, which must not weigh much. And a first nonblocking call must not have to
  // wait.
  const std::uint64_t before_asking =
      std::max(8 / candidates.weight, candidates.query.mode == Mode::blocking ? 0 : 2);
  wait_until(may_inherit             ? before_asking
             : candidates.weight > 2 ? long_calls_before_a_race
                                     : calls_before_a_race);
}

void Study::wait_until(std::uint64_t calls) {
  race_.reset();
  pace_ = {};
  stage_start_ = std::max(calls_, calls - std::min(calls, calls_for_the_pace));
  stage_end_ = calls;
}

void Study::rest() { wait_until(calls_ + std::clamp(8 * calls_, least_rest, most_rest)); }

// The order changes from round to round, so that no candidate always follows the same one.
std::pair<int, int> Study::slot_of(std::uint64_t call) const {
  const auto count = static_cast<int>(race_->running.size());
  const auto sample = static_cast<int>((call - stage_start_) / race_->burst);
  const int round = sample / count;
  return {round % 2 == 0 ? sample % count : count - 1 - sample % count, round};
}

Study::Turn Study::take_turn() {
  if (is_due()) return {favourite_, 0};
  const std::uint64_t call = calls_++;
  if (!race_) return {favourite_, call >= stage_start_ ? call + 1 : 0};
  // A burst's first call pays for the change: for new connections, and for what the last candidate left in
  // flight.
  const bool is_first = (call - stage_start_) % race_->burst == 0;
  return {race_->entrants[race_->running[slot_of(call).first]], is_first ? 0 : call + 1};
}

void Study::record(std::uint64_t ticket, double seconds) {
  if (ticket <= stage_start_) return;
  const auto [place, round] = race_ ? slot_of(ticket - 1) : std::pair(0, 0);
  Sample& sample = race_ ? race_->samples[place * race_->rounds + round] : pace_;
  sample = {sample.seconds + seconds, sample.calls + 1};
}

// Where all ranks wait for each other, the one that comes last has the least time, and none of it is waiting.
// Elsewhere some ranks only send, and the slowest tells.
double Study::sign() const { return synchronises(candidates_->query) ? -1 : 1; }

List<double> Study::figures(std::optional<int> inherited) const {
  const auto figure_of = [this](const Sample& sample) {
    constexpr double resolution = 1e-9;
    return sample.calls == 0 ? no_figure : sign() * std::max(sample.seconds / sample.calls, resolution);
  };
  const double choice = inherited.value_or(-1);
  if (!race_) return {figure_of(pace_), choice, -choice};
  List<double> figures(race_->samples.size());
  std::ranges::transform(race_->samples, figures.begin(), figure_of);
  return figures;
}

Study::News Study::conclude(std::span<const double> maxima) {
  return race_ ? end_stage(maxima) : look(maxima);
}

Study::News Study::look(std::span<const double> maxima) {
  // Ranks may have learned it at different moments, so it counts only if all know the same.
  if (may_inherit_ && maxima[1] >= 0 && maxima[1] == -maxima[2]) {
    may_inherit_ = false;
    favourite_ = static_cast<int>(maxima[1]);
    rest();
    return News::lesson_adopted;
  }
  const double seconds = maxima[0] == no_figure ? long_call_seconds : std::abs(maxima[0]);
  const bool is_long = seconds >= long_call_seconds;
  const auto needed =
      is_long ? long_calls_before_a_race
              : std::max(calls_before_a_race, static_cast<std::uint64_t>(seconds_before_a_race / seconds));
  if (calls_ < needed) {
    wait_until(needed + needed / 8);
    return News::none;
  }
  may_inherit_ = false;
  std::vector entrants{favourite_};
  for (int candidate = 0; candidate < std::ssize(candidates_->decisions); ++candidate) {
    if (candidate != favourite_) entrants.push_back(candidate);
  }
  race_ = std::make_unique<Race>(entrants, is_long ? 2 : 4, Heat(entrants.size(), auto_stages));
  begin_stage();
  return News::race_begins;
}

void Study::begin_stage() {
  Race& race = *race_;
  race.running = race.duel ? std::vector{0, race.heat.ranking().front()} : race.heat.running();
  race.rounds = race.duel ? race.duel->rounds() : race.heat.rounds();
  race.samples.assign(race.running.size() * race.rounds, {});
  stage_start_ = calls_;
  stage_end_ = calls_ + race.samples.size() * race.burst;
}

Study::News Study::end_stage(std::span<const double> maxima) {
  // So many calls are in flight that these have not ended on any rank.
  if (std::ranges::contains(maxima, no_figure)) return rest(), News::none;
  Race& race = *race_;
  std::vector<double> seconds(maxima.size());
  std::ranges::transform(maxima, seconds.begin(), [](double figure) { return std::abs(figure); });
  const auto seconds_at = [&](std::size_t place) {
    return std::span(seconds).subspan(place * race.rounds, race.rounds);
  };
  if (race.duel) {
    race.duel->add(seconds_at(0), seconds_at(1));
  } else {
    for (std::size_t place = 0; place < race.running.size(); ++place)
      race.heat.add(race.running[place], seconds_at(place));
    race.heat.end_stage();
    if (race.heat.has_ended() && race.heat.speedup_of(race.heat.ranking().front()) >= clear_gain)
      race.duel.emplace(clear_gain, most_duel_rounds);
  }
  if (race.duel ? !race.duel->has_ended() : !race.heat.has_ended()) return begin_stage(), News::none;
  if (race.duel && race.duel->is_won()) {
    favourite_ = race.entrants[race.running[1]];
    speedup_ = favourite_ == 0 ? 1 : speedup_ * race.duel->speedup();
  }
  rest();
  return News::race_ends;
}

}  // namespace tutti
