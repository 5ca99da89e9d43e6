// Random sub-communicators, rules, calls and delays.

#include <chrono>
#include <deque>
#include <format>
#include <thread>

#include "tests/mpi/rule_variants.hpp"
#include "tests/mpi/suite.hpp"

namespace tutti::test {
namespace {

const Algorithm& random_algorithm(Random& random, Collective collective, Level level) {
  std::vector<const Algorithm*> candidates;
  for (const Algorithm& algorithm : algorithms_of(collective)) {
    if (!algorithm.levels.contains(level) || !algorithm.has_plans()) continue;
    // These two have the most state to get wrong.
    candidates.insert(candidates.end(), algorithm.has_stages || algorithm.is_for_shared_memory ? 5 : 1,
                      &algorithm);
  }
  return *random.pick(candidates);
}

std::string random_rules(Random& random, Collective collective, Spread spread) {
  constexpr std::size_t longest_info_value = 255;
  std::string rules;
  for (const Level level : all_levels) {
    const Spread own_spread = random.one_in(2) ? spread : Spread::presets;
    const std::string rule = rule_for(random_algorithm(random, collective, level), level, own_spread) + ';';
    if (rules.size() + rule.size() <= longest_info_value) rules += rule;
  }
  return rules;
}

/// One communicator's life. Most calls are of the collective that has the rules; the others get the defaults.
void run_episode(int episode, int calls) {
  Random shared(episode);
  const std::vector<int> keys = shared.permutation(size_of(world()));
  const int key = keys[rank_in(world())];
  const int parts = shared.pick(std::array{1, 1, 2, 3});
  const Communicator part = split(world(), key % parts, shared.one_in(2) ? key : 0);

  Random random(mix(episode, key % parts));
  Random own(mix(episode, key, 1));
  const Collective steered = random.pick(global_collectives);
  const Spread spread = random.pick(all_spreads);
  const std::string rules = random_rules(random, steered, spread);
  const std::string label = std::format("--case={} [{}]", episode, rules);
  SCOPED_TRACE(label);
  const Communicator comm = duplicate(part, rules);

  std::deque<Call> in_flight;
  for (int made = 1; made <= calls; ++made) {
    const Collective collective = random.one_in(3) ? random.pick(global_collectives) : steered;
    const int most = most_units(spread) * (random.one_in(50) ? 10 : 1) / (random.one_in(4) ? 1 : 10);
    const Case drawn = random_case(random, collective, random.pick(all_modes), size_of(comm), most);
    announce(label + ' ' + describe(drawn));
    if (own.one_in(20)) std::this_thread::sleep_for(std::chrono::microseconds(own.below(300)));
    in_flight.emplace_back(drawn, comm).start();
    if (made < calls && !random.one_in(3)) continue;
    for (const int index : own.permutation(in_flight.size())) expect_right(in_flight[index]);
    in_flight.clear();
  }
}

TEST(Soak, RandomCallsGiveRightResults) {
  constexpr int calls_in_episode = 20;
  for (int episode = 0; episode * calls_in_episode < options().soak_calls; ++episode) {
    if (options().only_case.value_or(episode) == episode) run_episode(episode, calls_in_episode);
  }
}

}  // namespace
}  // namespace tutti::test
