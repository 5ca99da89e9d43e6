// The tuner's parts that need no timer: its files, layouts and targets.
#include <gtest/gtest.h>

#include "cli/bench/selection.hpp"
#include "cli/tune/rule_file.hpp"
#include "cli/tune/targets.hpp"
#include "coll_base/rules/files.hpp"
#include "coll_base/selector.hpp"
#include "tests/support/job.hpp"

namespace tutti::tune {
namespace {

using enum Collective;

std::string first_release() { return test::source_file("tests/data/measurements-v1.json"); }

TEST(MeasurementFile, VersionOneOpens) {
  const Measurements measurements = load_measurements(first_release());
  const Point& point = measurements.at({4, 4, 16, allreduce, Mode::blocking}).at(32768);
  EXPECT_EQ(point.winner.label(),
            "han lanes=2 segment=256K [intra: shm radix=8 segment=256K, inter: ring segment=0]");
  EXPECT_EQ(point.speedup(), 1.5);
  EXPECT_EQ(point.results.back(), (Result{{"stock"}, 900, 3, false}));
  EXPECT_EQ(measurements.at({1, 2, 2, barrier, Mode::nonblocking}).at(0).speedup(), 1);
  EXPECT_EQ(parse_measurements(to_json(measurements), "copy"), measurements);
  EXPECT_EQ(rules_from(measurements).count, 3);
}

TEST(MeasurementFile, DamageIsRefusedWithTheFilesName) {
  const std::string good = test::read_file(first_release());
  const auto with = [&good](const std::string& from, const std::string& to) {
    return std::string(good).replace(good.find(from), from.size(), to);
  };
  for (const std::string& text :
       {std::string(), std::string("[]"), std::string(100'000, '[') + std::string(100'000, ']'),
        good.substr(0, good.size() / 2), with("\"version\":1", "\"version\":2"), with("tutti-", "other-"),
        with("\"nodes\":4", "\"nodes\":0"), with("32768", "-1"), with("32768", "1e30"), with("400.0", "0"),
        with("allreduce", "allproduce"), with("\"us\"", "\"ms\""), with("ring segment=0", "untimed")}) {
    try {
      parse_measurements(text, "site.json");
      ADD_FAILURE() << text;
    } catch (const std::runtime_error& error) {
      EXPECT_TRUE(std::string(error.what()).starts_with("site.json: ")) << error.what();
    }
  }
}

Point won_by(const std::string& algorithm, double speedup = 2) {
  const Candidate winner{algorithm};
  const Candidate by_default{"basic_linear"};
  return {by_default, winner, {{winner, 1, 9}, {by_default, speedup, 9}}, {{winner, speedup, true}}};
}

/// The algorithm that the written rules give, or "default".
std::string_view choice(const Measurements& measurements, const Shape& shape, Bytes bytes,
                        Mode mode = Mode::blocking) {
  const RuleFile file = load_rule_text(rules_from(measurements).text, "tuned");
  EXPECT_EQ(file.messages, "");
  const Selector selector({&file.rules}, shape);
  const Rule& rule = selector.choose({allreduce, mode, bytes * shape.ranks});
  return *rule.origin.source == "tuned" ? rule.algorithm->name : "default";
}

TEST(TunedRules, ClaimOnlyLayoutsNearThoseMeasured) {
  const Measurements measurements{{{16, 8, 128, allreduce}, {{1024, won_by("ring")}}},
                                  {{18, 8, 144, allreduce}, {{1024, won_by("rabenseifner")}}}};
  EXPECT_EQ(choice(measurements, {14, 8, 112}, 1024), "ring");
  EXPECT_EQ(choice(measurements, {18, 8, 144}, 1024), "rabenseifner");
  for (const Shape& far : {Shape{8, 8, 64}, {32, 8, 256}, {16, 4, 64}, {16, 8, 23}, {1, 128, 128}}) {
    EXPECT_EQ(choice(measurements, far, 1024), "default") << far.nodes << ' ' << far.ppn << ' ' << far.ranks;
  }
}

TEST(TunedRules, ClaimNoSizesAcrossAWideGap) {
  const Measurements measurements{
      {{2, 1, 2, allreduce}, {{1024, won_by("ring")}, {8192, won_by("ring")}, {1 << 20, won_by("ring")}}}};
  for (const Bytes bytes : {800, 3000, 12'000, 1'200'000})
    EXPECT_EQ(choice(measurements, {2, 1, 2}, bytes), "ring");
  for (const Bytes bytes : {8, 100'000, 2'000'000})
    EXPECT_EQ(choice(measurements, {2, 1, 2}, bytes), "default");
  EXPECT_EQ(choice(measurements, {2, 1, 2}, 1024, Mode::nonblocking), "default");
}

TEST(TunedRules, ModesThatAgreeShareALineWithTheGain) {
  const Measurements measurements{
      {{2, 1, 2, allreduce, Mode::blocking}, {{8, won_by("recursive_doubling", 1.25)}}},
      {{2, 1, 2, allreduce, Mode::nonblocking}, {{8, won_by("recursive_doubling")}}}};
  const std::string text = rules_from(measurements).text;
  EXPECT_TRUE(
      text.ends_with("\nallreduce nodes=2 ppn=1 bytes=..64 -> recursive_doubling  # 1.25x to 2.00x\n"))
      << text;
}

TEST(TunedRules, EachLevelOfHanIsMergedOnItsOwn) {
  const auto han = [](const std::string& inter) {
    Point point = won_by("han");
    point.winner = point.confirmations[0].candidate = {"han", "linear", inter};
    return point;
  };
  const Points points{{1024, han("ring")}, {2048, han("rabenseifner")}, {4096, han("rabenseifner")}};
  const TunedRules tuned = rules_from({{{2, 2, 4, allreduce}, points}});
  EXPECT_EQ(tuned.count, 4) << tuned.text;
  const Rules rules = load_rule_text(tuned.text, "tuned").rules;
  const Selector selector({&rules}, {2, 2, 4});
  for (const auto& [bytes, point] : points) {
    const Decision decision = selector.decide({allreduce, Mode::blocking, bytes * 4});
    EXPECT_EQ(decision.intra->algorithm->name, "linear");
    EXPECT_EQ(decision.inter->algorithm->name, point.winner.inter);
  }
}

TEST(TunedRules, TextFromAMeasurementFileBecomesNoRuleOfItsOwn) {
  for (const char* winner : {"stock", "retired", "ring\nbcast -> chain", "ring; * -> stock", "han",
                             "han; bcast -> stock; scan -> stock"}) {
    EXPECT_EQ(rules_from({{{2, 2, 4, allreduce}, {{8, won_by(winner)}}}}).count, 0) << winner;
  }
}

/// Nodes with 5, 2 and 1 ranks, placed round-robin.
Allocation uneven() { return Allocation({{0, 0}, {1, 0}, {2, 0}, {0, 1}, {1, 1}, {0, 2}, {0, 3}, {0, 4}}); }

TEST(TunerAllocation, CutsOutEveryLayoutThatItOffers) {
  const Allocation allocation = uneven();
  const std::vector<Shape> shapes = allocation.shapes({}, {});
  EXPECT_EQ(shapes.size(), 11);
  EXPECT_EQ(shapes.back(), (Shape{3, 5, 8}));
  for (const Shape& shape : shapes) {
    Shape actual = allocation.layout_of(shape).shape();
    actual.consecutive = true;
    EXPECT_EQ(actual, shape);
  }
  EXPECT_EQ(allocation.members({3, 3, 5}), (std::vector{0, 1, 2, 3, 5}));
  for (const Shape& shape : {Shape{4, 1, 4}, {2, 3, 6}, {1, 6, 6}, {3, 5, 5}}) {
    EXPECT_TRUE(allocation.members(shape).empty());
  }
  EXPECT_THROW(allocation.shapes(std::array{4}, {}), std::invalid_argument);
}

TEST(TunerTargets, AProfilesCallsWeighByTheirTime) {
  const Options options{.cells = bench::cells_of(bench::calls_from({}, all_modes), std::array{Bytes{8}})};
  const Series sum{2, 2, 4, allreduce, Mode::nonblocking};
  const std::array demands{Demand{sum, 4096, 40}, Demand{{2, 2, 4, allreduce, Mode::persistent}, 4096, 20},
                           Demand{{1, 2, 2, bcast}, 64, 29.9}, Demand{{64, 2, 128, bcast}, 64, 10},
                           Demand{{1, 2, 2, scan}, 8, 0.1}};
  const Selection selection = select_demands(demands, options, uneven());
  EXPECT_EQ(selection.targets.size(), 2);
  EXPECT_NEAR(selection.targets.at(sum).at(4096), 0.6, 1e-9);
  ASSERT_EQ(selection.notes.size(), 1);
  EXPECT_NE(selection.notes.front().find("nodes=64"), std::string::npos);
}

}  // namespace
}  // namespace tutti::tune
