// The tuner from its options to its files, on a simulated machine.
#include <gtest/gtest.h>

#include <filesystem>

#include "cli/bench/selection.hpp"
#include "cli/tune/candidates.hpp"
#include "cli/tune/race.hpp"
#include "cli/tune/session.hpp"
#include "coll_base/rules/files.hpp"
#include "tests/support/job.hpp"
#include "tests/support/simulated_timer.hpp"

namespace tutti::tune {
namespace {

using test::SimulatedTimer;
using Words = std::vector<std::string>;
using enum Collective;

constexpr Bytes kib = 1024;

bool is(const Candidate& candidate, std::string_view name) { return candidate.whole.starts_with(name); }

/// Messages beat shared memory here, with a crossover at 20 KiB.
double two_regimes(const Candidate& candidate, Bytes bytes) {
  if (is(candidate, "recursive_doubling")) return bytes < 20 * kib ? 2 : 0.5;
  if (is(candidate, "rabenseifner")) return bytes < 20 * kib ? 0.5 : 2;
  return 1;
}

class Tuner : public testing::Test {
 protected:
  Tuner() { choose({"allreduce"}, {"8..2M"}); }

  void choose(const Words& collectives, const Words& sizes) {
    options.cells = bench::cells_of(bench::calls_from(collectives, std::array{Mode::blocking}),
                                    bench::sizes_from(sizes, 8));
  }

  void tune(SimulatedTimer& timer) {
    std::vector<Seat> seats;
    for (int rank = 0; rank < shape.ranks; ++rank) seats.push_back({rank / shape.ppn, rank % shape.ppn});
    options.nodes = {shape.nodes};
    options.ppn = {shape.ppn};
    run_session(options, Allocation(seats), timer, [this](const std::string& line) { said += line + '\n'; });
  }

  /// Returns the time that it took.
  double tune(const SimulatedTimer::Speed& speed, double noise = 0.02) {
    SimulatedTimer timer(speed, noise);
    tune(timer);
    return timer.now();
  }

  Rules written() const {
    RuleFile file = load_rule_file(options.output);
    EXPECT_FALSE(file.has_errors) << file.messages;
    return std::move(file.rules);
  }

  /// What the written file asks for, or "default".
  std::string choice(Bytes bytes, Collective collective = allreduce, Level level = Level::whole) const {
    const Rules rules = written();
    const Selector selector({&rules}, shape);
    const Rule& rule = selector.choose({collective, Mode::blocking, bytes * shape.ranks}, level);
    return *rule.origin.source == options.output ? spell(*rule.algorithm, rule.parameters) : "default";
  }

  Points points() const { return load_measurements(options.measurements).begin()->second; }

  test::Folder folder;
  Options options{.output = folder.path("site.rules"), .measurements = folder.path("site.json")};
  Shape shape{.nodes = 1, .ppn = 4, .ranks = 4};
  std::string said;
};

TEST_F(Tuner, BisectsForTheCrossoverAndMergesTheRest) {
  tune(two_regimes);
  EXPECT_EQ(written().size(), 2) << test::read_file(options.output);
  for (const Bytes bytes : {1, 100, 5000, 18'000}) EXPECT_EQ(choice(bytes), "recursive_doubling") << bytes;
  for (const Bytes bytes : {25'000, 100'000, 2'500'000})
    EXPECT_EQ(choice(bytes).substr(0, 12), "rabenseifner") << bytes;
  EXPECT_EQ(choice(64 * kib * kib), "default");
  EXPECT_NE(said.find("s left"), std::string::npos) << said;
}

TEST_F(Tuner, WritesNoRuleFromNoise) {
  choose({"allreduce", "bcast", "allgather"}, {"8..256K"});
  tune([](const Candidate&, Bytes) { return 1.0; }, 0.3);
  EXPECT_TRUE(written().empty()) << test::read_file(options.output);
}

TEST_F(Tuner, AWinThatDoesNotRepeatIsNotWritten) {
  choose({"allreduce"}, {"8"});
  options.search.algorithms = {"recursive_doubling"};
  int samples = 0;
  tune([&samples](const Candidate& candidate, Bytes) {
    return is(candidate, "recursive_doubling") && ++samples <= 3 ? 3 : 1;
  });
  ASSERT_EQ(points().at(8).confirmations.size(), 1);
  EXPECT_EQ(points().at(8).confirmations.front().candidate.whole, "recursive_doubling");
  EXPECT_TRUE(written().empty());
}

TEST_F(Tuner, UnboundRanksNeedALargerGain) {
  choose({"allreduce"}, {"8"});
  for (const auto& [is_bound, gain, rules] :
       {std::tuple{true, 1.15, 1}, {true, 1.05, 1}, {false, 1.05, 0}, {false, 1.18, 1}, {false, 1.5, 1}}) {
    std::filesystem::remove(options.measurements);
    SimulatedTimer timer([gain = gain](const Candidate& candidate, Bytes) {
      return is(candidate, "recursive_doubling") ? gain : 1;
    });
    timer.is_bound = is_bound;
    tune(timer);
    EXPECT_EQ(written().size(), rules) << is_bound << ' ' << gain;
    EXPECT_EQ(test::read_file(options.output).contains("# Dropped"), rules == 0);
  }
  EXPECT_TRUE(
      said.contains("not reliable: allreduce nodes=1 ppn=4 ranks=4 bytes=8 -> recursive_doubling: 1.0"))
      << said;
}

TEST_F(Tuner, BetweenNodesOnlyASteadyLoopCounts) {
  shape = {.nodes = 3, .ppn = 1, .ranks = 3};
  choose({"allreduce"}, {"16K"});
  SimulatedTimer timer(
      [](const Candidate& candidate, Bytes) { return is(candidate, "recursive_doubling") ? 5 : 2.5; });
  timer.steady_speed = [](const Candidate& candidate, Bytes) { return is(candidate, "ring") ? 1.3 : 1; };
  tune(timer);
  EXPECT_TRUE(choice(16 * kib).starts_with("ring")) << test::read_file(options.output);
}

TEST(Allocation, MakesSiblingsOutOfTheRanksThatAreLeft) {
  const Allocation allocation({{0, 0}, {0, 1}, {1, 0}, {1, 1}, {1, 2}});
  using Groups = std::vector<std::vector<int>>;
  EXPECT_EQ(allocation.siblings({2, 1, 2}, 5), (Groups{{0, 2}, {1, 3}}));
  EXPECT_EQ(allocation.siblings({1, 2, 2}, 2), (Groups{{0, 1}, {2, 3}}));
  EXPECT_EQ(allocation.siblings({1, 2, 2}, 1), (Groups{{0, 1}}));
}

TEST_F(Tuner, TimesStockButNeverWritesIt) {
  tune([](const Candidate& candidate, Bytes) { return candidate.is_stock() ? 10 : 1; }, 0.005);
  EXPECT_TRUE(points().at(8).results.front().candidate.is_stock());
  EXPECT_TRUE(written().empty());
}

TEST_F(Tuner, OneWrongResultBarsACandidateAtAllSizes) {
  SimulatedTimer timer(two_regimes);
  timer.is_wrong = [](const Candidate& candidate, Bytes bytes) {
    return is(candidate, "recursive_doubling") && bytes == 512;
  };
  EXPECT_THROW(tune(timer), std::runtime_error);
  EXPECT_EQ(choice(8), "default");
  EXPECT_NE(choice(kib * kib), "default");
}

TEST_F(Tuner, FindsParametersAndBothStagesOfHan) {
  shape = {.nodes = 4, .ppn = 2, .ranks = 8};
  choose({"allreduce"}, {"512K"});
  tune([](const Candidate& candidate, Bytes) {
    return (is(candidate, "han") ? 1.5 : 1) * (is(candidate, "han lanes=2") ? 1.2 : 1) *
           (candidate.intra == "linear" ? 1.3 : 1);
  });
  EXPECT_EQ(choice(512 * kib).substr(0, 11), "han lanes=2");
  EXPECT_EQ(choice(512 * kib, allreduce, Level::intra), "linear");
  EXPECT_NE(choice(512 * kib, allreduce, Level::inter), "default");
}

TEST_F(Tuner, ACollectiveWithoutASizeGetsARuleOnlyIfItLosesNowhere) {
  choose({"alltoallv"}, {"64"});
  tune([](const Candidate& candidate, Bytes bytes) {
    if (is(candidate, "pairwise")) return bytes < kib ? 3 : 0.5;
    return is(candidate, "basic_linear") ? 1.5 : 1;
  });
  EXPECT_EQ(choice(0, alltoallv).substr(0, 12), "basic_linear") << test::read_file(options.output);
}

TEST_F(Tuner, KeepsToItsBudgetAndGoesOnNextTime) {
  options.search.budget_seconds = 1;
  EXPECT_LT(tune(two_regimes), 1.1);
  EXPECT_NE(said.find("did not fit the budget"), std::string::npos) << said;
  const Points early = points();
  options.search.budget_seconds = 300;
  tune(two_regimes);
  for (const auto& [bytes, point] : early) EXPECT_EQ(points().at(bytes), point);
  EXPECT_EQ(written().size(), 2);
  EXPECT_EQ(tune(two_regimes), 0);
  options.restart = true;
  EXPECT_GT(tune(two_regimes), 0);
}

TEST_F(Tuner, AnInterruptedRunKeepsItsMeasurementsAndTheOldRules) {
  folder.write("site.rules", "bcast -> chain\n");
  SimulatedTimer timer(two_regimes);
  choose({"allreduce"}, {"8..16M"});
  timer.interrupt_at = 30;  // after a measurement that outlasts the time between two saves
  EXPECT_THROW(tune(timer), SimulatedTimer::Interruption);
  EXPECT_GT(points().size(), 1) << said;
  EXPECT_EQ(test::read_file(options.output), "bcast -> chain\n");
}

TEST_F(Tuner, MergesAnotherAllocationWithoutMeasuring) {
  tune(two_regimes);
  options.merged = {options.measurements};
  options.measurements = folder.path("other.json");
  options.search.budget_seconds = 0;
  std::filesystem::remove(options.output);
  EXPECT_EQ(tune(two_regimes), 0);
  EXPECT_EQ(choice(8), "recursive_doubling");
}

TEST_F(Tuner, OverwritesNothingThatItCannotRead) {
  folder.write("site.json", "precious");
  options.restart = true;
  EXPECT_THROW(tune(two_regimes), std::runtime_error);
  EXPECT_EQ(test::read_file(options.measurements), "precious");
  options.measurements = folder.path("./site.rules");
  EXPECT_THROW(tune(two_regimes), std::runtime_error);
  EXPECT_FALSE(std::filesystem::exists(options.output));
}

TEST(TunerCandidates, CostsDropTheHopeless) {
  std::vector<std::uint32_t> nodes;
  for (std::uint32_t rank = 0; rank < 16; ++rank) nodes.push_back(rank / 2);
  const Layout layout(nodes);
  const auto has_ring = [](const std::vector<Candidate>& field) {
    return std::any_of(field.begin(), field.end(), [](const Candidate& each) { return is(each, "ring"); });
  };
  const CandidateSpace vectors({8, 2, 16, allreduce}, layout, {});
  EXPECT_TRUE(has_ring(vectors.all(256)));
  EXPECT_FALSE(has_ring(vectors.starters(256)));
  EXPECT_TRUE(has_ring(vectors.starters(kib * kib)));
}

TEST(TunerCandidates, NoneProfitsFromAVectorWithFewerElementsThanRanks) {
  const Layout layout(std::array<std::uint32_t, 4>{0, 1, 2, 3});
  const CandidateSpace space({4, 1, 4, allreduce}, layout, {});
  for (const Bytes bytes : {8, 32}) {
    const std::vector<Candidate> field = space.all(bytes);
    EXPECT_EQ(std::any_of(field.begin(), field.end(),
                          [](const Candidate& each) { return is(each, "rabenseifner"); }),
              bytes == 32);
  }
}

TEST(TunerCandidates, EachIsAValidRuleThatFitsAnInfoValue) {
  const Layout layout(std::array<std::uint32_t, 4>{0, 0, 1, 1});
  for (const Collective collective : global_collectives) {
    const CandidateSpace space({2, 2, 4, collective}, layout, {});
    const std::vector<Candidate> field = space.all(collective == barrier ? 0 : 64 * kib);
    EXPECT_FALSE(field.empty());
    for (const Candidate& candidate : field) {
      EXPECT_TRUE(space.admits(candidate)) << rule_text(collective, candidate);
      EXPECT_LE(rule_text(collective, candidate).size(), bench::longest_inline_rules);
    }
  }
}

TEST(TunerCandidates, ABcastThatIsCutAnnouncesItsSize) {
  const Layout layout(std::array<std::uint32_t, 6>{0, 0, 1, 1, 2, 2});
  int cut = 0;
  for (const Candidate& candidate : CandidateSpace({3, 2, 6, bcast}, layout, {}).all(kib * kib)) {
    const Rule rule = rules_of(bcast, candidate).back();
    if (rule.algorithm->find(Parameter::announce) == nullptr) continue;
    const bool is_cut = rule.level == Level::inter || rule.parameters[Parameter::segment] != 0;
    EXPECT_EQ(rule.parameters[Parameter::announce], is_cut) << rule_text(bcast, candidate);
    cut += is_cut ? 1 : 0;
  }
  EXPECT_GT(cut, 5);
}

TEST(TunerRace, TheSignTestIsTheBinomialTail) {
  EXPECT_DOUBLE_EQ(chance_of_luck(8, 8), 1.0 / 256);
  EXPECT_DOUBLE_EQ(chance_of_luck(7, 8), 9.0 / 256);
  EXPECT_DOUBLE_EQ(chance_of_luck(0, 8), 1);
}

}  // namespace
}  // namespace tutti::tune
