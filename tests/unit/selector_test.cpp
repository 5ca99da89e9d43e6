#include "coll_base/selector.hpp"

#include <gtest/gtest.h>

#include <random>

#include "coll_base/rules/regions.hpp"
#include "coll_base/rules/sources.hpp"

namespace tutti {
namespace {

class RandomRules {
 public:
  Rules draw(Collective collective, std::size_t count) {
    const std::span<const Algorithm> algorithms = algorithms_of(collective);
    Rules rules(count);
    for (Rule& rule : rules) {
      rule.algorithm = &algorithms[below(algorithms.size())];
      do rule.level = all_levels[below(all_levels.size())];
      while (!rule.algorithm->levels.contains(rule.level));
      if (below(3) == 0) rule.modes = {all_modes[below(all_modes.size())]};
      rule.conditions = std::make_shared<Conditions>(
          Conditions{values(3, 4), values(3, 4), values(5, 4), values(62, 1), values(62, 2)});
    }
    return rules;
  }
  std::uint64_t below(std::uint64_t bound) { return random_() % bound; }

 private:
  /// Given one time in `rarity`.
  Values values(int most_bits, int rarity) {
    if (below(rarity) != 0) return {};
    const std::uint64_t bound = std::uint64_t{2} << below(most_bits);
    std::vector<Interval> intervals(1 + below(3));
    for (Interval& interval : intervals) {
      interval.first = below(bound);
      interval.last = below(16) == 0 ? unbounded : interval.first + below(bound / 2);
    }
    return make_values(intervals);
  }

  std::mt19937_64 random_{1};
};

/// The winner comes last, after the rules that are passed over.
std::vector<const Rule*> first_match(const Rules& rules, const Shape& shape, const Query& query,
                                     Level level) {
  const Shape served = level == Level::inter ? Shape{shape.nodes, 1, shape.nodes} : shape;
  std::vector<const Rule*> matching;
  for (const Rules* source : {&rules, &default_rules()}) {
    for (const Rule& rule : *source) {
      const Conditions& wanted = *rule.conditions;
      if (rule.collective() != query.collective || rule.level != level || !rule.modes.contains(query.mode) ||
          !rule.cpus.contains(Cpu::other) || !accepts(wanted.nodes, shape.nodes) ||
          !accepts(wanted.ppn, shape.ppn) || !accepts(wanted.ranks, shape.ranks) ||
          !accepts(wanted.total, query.total) || !accepts(wanted.bytes, query.total / shape.ranks)) {
        continue;
      }
      matching.push_back(&rule);
      if (!unmet_need(*rule.algorithm, served, query.commutative)) return matching;
    }
  }
  return {};
}

/// Each threshold and its neighbours.
std::vector<Bytes> edges_of(const Rules& rules, int ranks) {
  std::vector<Bytes> totals{0, 1, unbounded - 1};
  for (const Rule& rule : rules) {
    for (const auto& [values, factor] :
         {std::pair{rule.conditions->bytes, ranks}, {rule.conditions->total, 1}}) {
      for (const Interval& interval : values) {
        for (const Bytes edge : {interval.first, interval.last + 1}) {
          const Bytes total = saturating_multiply(edge, factor);
          if (total != 0 && total < unbounded - 1) totals.insert(totals.end(), {total - 1, total, total + 1});
        }
      }
    }
  }
  return totals;
}

TEST(Selector, AgreesWithAPlainSearchForTheFirstMatch) {
  RandomRules random;
  for (int trial = 0; trial < 150; ++trial) {
    const Collective collective = trial % 2 == 0 ? Collective::allreduce : Collective::allgatherv;
    const Rules rules = random.draw(collective, random.below(trial % 10 == 0 ? 200 : 20));
    const auto nodes = static_cast<int>(1 + random.below(5));
    const auto ppn = static_cast<int>(1 + random.below(5));
    const Shape shape{nodes, ppn, nodes * ppn, nodes == 1 || ppn == 1 || random.below(2) == 0};
    const Selector selector({&rules}, shape);
    for (const Bytes total : edges_of(rules, shape.ranks)) {
      const Query query{collective, all_modes[random.below(all_modes.size())], total,
                        !is_reduction(collective) || random.below(2) == 0};
      const Level level = nodes == 1 ? Level::whole : all_levels[random.below(all_levels.size())];
      std::vector<const Rule*> found;
      for (const PassedOver& passed : selector.passed_over(query, level)) found.push_back(passed.rule);
      found.push_back(&selector.choose(query, level));
      ASSERT_EQ(found, first_match(rules, shape, query, level)) << "trial " << trial << ", total " << total;
    }
  }
}

TEST(Selector, EarlierSourcesWin) {
  const Rules first = load_inline_rules("allreduce bytes=..100 -> ring", "first").rules;
  const Rules second = load_inline_rules("allreduce bytes=..200 -> rabenseifner", "second").rules;
  const Selector selector({&first, &second}, {1, 4, 4});
  const auto rule_for = [&](Bytes bytes) {
    return &selector.choose({Collective::allreduce, Mode::blocking, 4 * bytes});
  };
  EXPECT_EQ(rule_for(100), first.data());
  EXPECT_EQ(rule_for(101), second.data());
  EXPECT_EQ(rule_for(201)->origin.source, default_rules().front().origin.source);
}

TEST(Selector, ARuleForOneProcessorLeavesTheOthersAlone) {
  const Rules rules = load_inline_rules("allreduce cpu=AMD,arm -> ring; allreduce -> circulant", "f").rules;
  for (const Cpu cpu : all_cpus) {
    EXPECT_EQ(Selector({&rules}, {1, 4, 4}, cpu).choose({Collective::allreduce}).algorithm->name,
              cpu == Cpu::amd || cpu == Cpu::arm ? "ring" : "circulant");
  }
}

/// Every count at which a default rule starts or stops to apply.
std::vector<int> counts_at_edges(Values Conditions::* key) {
  std::vector<int> counts{1, 2, 3, 1000};
  for (const Rule& rule : default_rules()) {
    for (const Interval& interval : *rule.conditions.*key) {
      if (interval.first > 1) counts.push_back(static_cast<int>(interval.first));
      if (interval.last != unbounded) counts.push_back(static_cast<int>(interval.last) + 1);
    }
  }
  std::sort(counts.begin(), counts.end());
  counts.erase(std::unique(counts.begin(), counts.end()), counts.end());
  return counts;
}

/// A selector throws if any size is left without a rule, so one query for each table is enough.
void expect_defaults_cover(const Shape& shape) {
  const Selector selector({}, shape);
  for (const Collective collective : all_collectives) {
    for (const Mode mode : all_modes) {
      for (const Level level : all_levels) {
        if (level != Level::whole && (shape.nodes == 1 || is_neighbourhood(collective))) continue;
        EXPECT_NO_THROW(selector.choose({collective, mode, 0, true}, level));
        EXPECT_NO_THROW(selector.choose({collective, mode, 0, !is_reduction(collective)}, level));
      }
    }
  }
}

TEST(DefaultRules, CoverEveryCall) {
  for (const int nodes : counts_at_edges(&Conditions::nodes)) {
    for (const int ppn : counts_at_edges(&Conditions::ppn)) {
      SCOPED_TRACE(testing::Message() << "nodes=" << nodes << " ppn=" << ppn);
      expect_defaults_cover({nodes, ppn, nodes * ppn, true});
      expect_defaults_cover({nodes, ppn, nodes + ppn - 1, nodes == 1 || ppn == 1});
    }
  }
}

TEST(DefaultRules, NeverUseStock) {
  ASSERT_FALSE(default_rules().empty());
  for (const Rule& rule : default_rules()) EXPECT_FALSE(rule.algorithm->is_stock()) << rule.origin.spell();
}

}  // namespace
}  // namespace tutti
