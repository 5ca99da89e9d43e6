#include "cli/tune/series_search.hpp"

#include <algorithm>
#include <iterator>

#include "cli/tune/ranges.hpp"

namespace tutti::tune {
namespace {

using Kind = Errand::Kind;

/// How many of a neighbouring size's best are raced again, and how many of a heat's best have their
/// parameters varied.
constexpr std::size_t leaders = 2;
constexpr int refinements = 2;
constexpr int exhaustive_rounds = 11;
constexpr int stock_rounds = 3;

void append(std::vector<Candidate>& field, const std::vector<Candidate>& more) {
  field.insert(field.end(), more.begin(), more.end());
}

/// A neighbouring size's winner that is as good as the leader saves a rule, and a search for the crossover.
Candidate prefer_neighbours(const Candidate& leader, const std::vector<const Point*>& neighbours,
                            Race& race) {
  constexpr double within_noise = 1.15;
  constexpr int duel_rounds = 9;
  std::vector<Candidate> field;
  for (const Point* neighbour : neighbours) {
    const Candidate& rival = neighbour->winner;
    if (rival == leader) return leader;
    if (race.has_timed(rival) && race.speedup_of(rival) >= least_speedup &&
        race.speedup_of(rival) * within_noise >= race.speedup_of(leader)) {
      field.push_back(rival);
    }
  }
  if (field.empty()) return leader;
  field.push_back(leader);
  const Candidate best = race.full_heat(field, duel_rounds).front();
  const auto good_enough = std::find_if(field.begin(), field.end(), [&](const Candidate& candidate) {
    return race.speedup_of(candidate) * least_speedup >= race.speedup_of(best);
  });
  return good_enough == field.end() ? best : *good_enough;
}

}  // namespace

SeriesSearch::SeriesSearch(const Series& series, const std::map<Bytes, double>& targets, const Layout& layout,
                           const SearchOptions& options, Points& points)
    : series_(series),
      targets_(targets),
      options_(options),
      space_(series, layout, options.algorithms),
      points_(points) {}

double SeriesSearch::guess_seconds(Bytes bytes) const {
  constexpr Bytes latency_bound = Bytes{8} << 10;
  if (const auto refused = refused_.find(bytes); refused != refused_.end()) return refused->second;
  const auto above = points_.upper_bound(bytes);
  if (above == points_.begin()) {
    // A larger size cannot fit where a smaller one did not.
    return !refused_.empty() && refused_.begin()->first < bytes ? refused_.begin()->second : 0;
  }
  const auto& [size, point] = *std::prev(above);
  return point.seconds_spent * static_cast<double>(std::max(bytes, latency_bound)) /
         static_cast<double>(std::max(size, latency_bound));
}

std::vector<Errand> SeriesSearch::errands() const {
  // The later kinds race only a few candidates.
  constexpr double share_of_a_target = 0.25;
  std::vector<Errand> errands;
  for (const auto& [bytes, weight] : targets_) {
    // A gain over what another release's defaults chose says nothing now.
    const auto point = points_.find(bytes);
    if (point == points_.end() || point->second.by_default != space_.by_default(bytes)) {
      errands.push_back({Kind::target, bytes, weight, guess_seconds(bytes)});
    }
  }
  if (options_.exhaustive) return errands;

  const auto add = [&](Kind kind, Bytes bytes) {
    const auto target = targets_.lower_bound(bytes);
    if (target == targets_.end()) return;
    const double share = refused_.contains(bytes) ? 1 : share_of_a_target;
    constexpr double last_of_all = 1e-6;
    errands.push_back({kind, bytes, target->second * (kind == Kind::second_look ? last_of_all : 1),
                       guess_seconds(bytes) * share});
  };
  for (auto point = points_.begin(); point != points_.end(); ++point) {
    if (const Confirmation* const miss = near_miss_of(point->second);
        miss != nullptr && point->second.by_default == space_.by_default(point->first) &&
        space_.admits(miss->candidate) &&
        std::ranges::count(point->second.confirmations, miss->candidate, &Confirmation::candidate) == 1) {
      add(Kind::second_look, point->first);
    }
    if (!has_common_size(series_.collective)) {
      const bool is_current = point->second.by_default == space_.by_default(point->first);
      if (is_current && !unchecked_winners(point->second).empty()) add(Kind::cross_check, point->first);
    } else if (point != points_.begin()) {
      const auto probe = crossover_probe(*std::prev(point), *point);
      if (probe && *probe > targets_.begin()->first) add(Kind::crossover, *probe);
    }
  }
  return errands;
}

std::vector<Candidate> SeriesSearch::unchecked_winners(const Point& point) const {
  std::vector<Candidate> winners = winners_of(points_);
  std::erase_if(winners, [&](const Candidate& winner) {
    const auto has_lost = [&winner](const auto& entry) {
      const Confirmation* confirmation = entry.second.confirmation_of(winner);
      return confirmation != nullptr && confirmation->speedup * least_speedup < 1;
    };
    return winner == point.by_default || point.confirmation_of(winner) != nullptr || !space_.admits(winner) ||
           std::any_of(points_.begin(), points_.end(), has_lost);
  });
  return winners;
}

std::vector<const Point*> SeriesSearch::neighbours_of(Bytes bytes) const {
  std::vector<const Point*> neighbours;
  if (const auto below = points_.lower_bound(bytes); below != points_.begin()) {
    neighbours.push_back(&std::prev(below)->second);
  }
  if (const auto above = points_.upper_bound(bytes); above != points_.end())
    neighbours.push_back(&above->second);
  return neighbours;
}

bool SeriesSearch::run(const Errand& errand, Timer& timer) try {
  const double start = timer.now();
  Race race(timer, series_, errand.bytes, space_.by_default(errand.bytes), options_.budget_seconds);
  const bool is_new = errand.kind == Kind::target || errand.kind == Kind::crossover;
  Point point = is_new ? measure(errand, race) : points_.at(errand.bytes);
  if (errand.kind == Kind::second_look) {
    const Confirmation outcome = race.confirm_at_length(near_miss_of(point)->candidate);
    if (point.confirmations.emplace_back(outcome).is_significant) point.winner = outcome.candidate;
  } else if (errand.kind == Kind::cross_check) {
    for (const Candidate& winner : unchecked_winners(point))
      point.confirmations.push_back(race.confirm(winner));
  }
  race.record(point);
  point.seconds_spent += timer.now() - start;
  points_[errand.bytes] = std::move(point);
  return true;
} catch (const OutOfTime& shortage) {
  refused_[errand.bytes] = shortage.seconds_needed;
  return false;
}

/// Races the algorithms, and then climbs from the best through their parameters.
std::vector<Candidate> SeriesSearch::explore(Bytes bytes, Race& race) const {
  std::vector<Candidate> field = space_.starters(bytes);
  for (const Point* neighbour : neighbours_of(bytes)) {
    if (space_.admits(neighbour->winner)) field.push_back(neighbour->winner);
  }
  std::vector<Candidate> ranking = race.heat(field);
  for (int step = 0; step < refinements; ++step) {
    std::vector<Candidate> best = ranking;
    best.resize(std::min(best.size(), step == 0 ? leaders : 1));
    // `han` has so many variants that its presets say little about it.
    const auto han = std::find_if(ranking.begin(), ranking.end(),
                                  [](const Candidate& candidate) { return !candidate.intra.empty(); });
    if (step == 0 && han != ranking.end() && han - ranking.begin() >= std::ssize(best)) best.push_back(*han);
    field = space_.variants(best, bytes);
    std::erase_if(field, [&race](const Candidate& candidate) { return race.has_timed(candidate); });
    if (field.empty()) break;
    append(field, best);
    ranking = race.heat(field);
    if (ranking.front() == best.front()) break;
  }
  return ranking;
}

Point SeriesSearch::measure(const Errand& errand, Race& race) const {
  const std::vector<const Point*> neighbours = neighbours_of(errand.bytes);
  std::vector<Candidate> ranking;
  if (options_.exhaustive) {
    ranking = race.full_heat(space_.all(errand.bytes), exhaustive_rounds);
  } else if (errand.kind == Kind::target) {
    ranking = explore(errand.bytes, race);
  } else {
    std::vector<Candidate> field;
    for (const Point* neighbour : neighbours) {
      field.push_back(neighbour->winner);
      for (std::size_t place = 0; place < std::min(leaders, neighbour->results.size()); ++place) {
        field.push_back(neighbour->results[place].candidate);
      }
    }
    std::erase_if(field, [this](const Candidate& candidate) { return !space_.admits(candidate); });
    ranking = race.heat(field);
  }
  if (options_.times_stock) race.full_heat(std::array{Candidate{"stock"}}, stock_rounds);

  const Candidate favourite = prefer_neighbours(ranking.front(), neighbours, race);

  Point point{.by_default = space_.by_default(errand.bytes)};
  point.winner = point.by_default;
  if (race.speedup_of(favourite) >= least_speedup) {
    if (point.confirmations.emplace_back(race.confirm(favourite)).is_significant) point.winner = favourite;
  }
  return point;
}

}  // namespace tutti::tune
