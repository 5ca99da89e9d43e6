// `tutti explain`, `list` and `verify` as a user runs them.
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "coll_base/catalogue.hpp"
#include "tests/support/job.hpp"

namespace tutti::test {
namespace {

Outcome tutti_with(const std::string& arguments) {
  return run_shell(quote(built("tutti")) + ' ' + arguments);
}

class Explain : public testing::Test {
 protected:
  Outcome explain(const std::string& arguments) const {
    return tutti_with("explain --rules " + quote(rules_) + ' ' + arguments);
  }

  Folder folder_;
  std::string rules_ = folder_.write("a \"site\".rules", R"(allreduce_init -> basic_linear
allreduce nodes=2.. bytes=64K.. -> ring segment=128K
allreduce nodes=2.. -> han lanes=2
allreduce level=inter -> recursive_doubling
bcast -> stock
)");
};

TEST_F(Explain, NamesTheWinnerAndItsCost) {
  const auto json = nlohmann::json::parse(explain("allreduce --nodes 2 --ppn 4 --bytes 64K --json").out);
  EXPECT_EQ(json["algorithm"], "ring");
  EXPECT_EQ(json["parameters"]["segment"], 128 << 10);
  EXPECT_EQ(json["rule"], rules_ + ":2");
  EXPECT_EQ(json["cost"]["busiest_link"]["bytes"], 14 * (8 << 10));
  EXPECT_TRUE(explain("allreduce --nodes 2 --ppn 4 --bytes 65535").says("-> han lanes=2"));
}

TEST_F(Explain, SaysWhyARuleIsPassedOver) {
  const Outcome outcome = explain("allreduce --nodes 2 --ppn 4 --bytes 1M --non-commutative");
  EXPECT_TRUE(outcome.says("passed over: ring (" + rules_ + ":2) needs a commutative operation"));
  EXPECT_TRUE(outcome.says("level=inter -> recursive_doubling (" + rules_ + ":4)"));
  EXPECT_TRUE(
      explain("allreduce --nodes 2 --ppn 4 --non-commutative --round-robin").says("passed over: han"));
}

TEST_F(Explain, NamesWhatRunsWhereAnAlgorithmTurnsToAnother) {
  struct Case {
    std::string rules;
    std::string call;
    std::string runs;
    std::string reason;
  };
  const std::string too_short = "the vector is too short to give each rank a share";
  for (const auto& [rules, call, runs, reason] : std::initializer_list<Case>{
           {"bcast -> scatter_allgather", "bcast --nodes 128 --ppn 1 --bytes 4", "knomial", too_short},
           {"bcast -> han; bcast level=inter -> scatter_allgather_ring", "bcast --nodes 4 --ppn 2", "knomial",
            too_short},
           {"bcast -> split_binary_tree", "bcast --nodes 2 --ppn 1 --bytes 1K", "pipeline",
            "two ranks make no two trees"},
           {"bcast -> split_binary_tree", "bcast --nodes 8 --ppn 1", "binary_tree", too_short},
           {"allreduce -> ring", "allreduce --nodes 4 --ppn 1", "recursive_doubling", too_short},
           {"allreduce -> rabenseifner", "allreduce --nodes 4 --ppn 1", "nonoverlapping", too_short},
           {"reduce -> rabenseifner", "reduce --nodes 4 --ppn 1", "knomial", too_short},
           {"reduce -> rabenseifner", "ireduce --nodes 2 --ppn 1 --bytes 1K", "linear",
            "two ranks need only one round"},
           {"allgather -> neighbor", "allgather --nodes 3 --ppn 1", "ring", "the number of ranks is odd"},
           {"allgather -> recursive_doubling", "allgather --nodes 3 --ppn 1", "bruck",
            "the number of ranks is not a power of two"},
           {"alltoall -> han; alltoall level=inter -> pairwise", "alltoall --nodes 2 --ppn 2 --bytes 8K",
            "pairwise", "the blocks are too large to aggregate"}}) {
    rules_ = folder_.write("turning.rules", rules);
    EXPECT_TRUE(explain(call).says("runs " + runs + " instead: " + reason)) << rules;
    EXPECT_EQ(nlohmann::json::parse(explain(call + " --json").out)["runs_instead"],
              (nlohmann::json{{"algorithm", runs}, {"reason", reason}}));
  }
  rules_ = folder_.write("turning.rules", "bcast -> scatter_allgather");
  EXPECT_TRUE(explain("bcast --nodes 128 --ppn 1 --bytes 1M").never_says("instead"));
  EXPECT_TRUE(nlohmann::json::parse(explain("bcast --nodes 128 --ppn 1 --bytes 1M --json").out)
                  .at("runs_instead")
                  .is_null());
}

TEST_F(Explain, TakesTheModeFromTheName) {
  EXPECT_TRUE(explain("Allreduce-init --nodes 2 --ppn 4").says("-> basic_linear"));
  EXPECT_TRUE(explain("iallreduce --nodes 2 --ppn 4").says("mode=nonblocking"));
}

TEST_F(Explain, StillDecidesWhereThereIsNoCost) {
  EXPECT_TRUE(explain("bcast --nodes 2 --ppn 4").says("No cost"));
  const Outcome huge = explain("allreduce --nodes 1000000 --ppn 2000 --bytes 1024G");
  EXPECT_TRUE(huge.succeeded());
  EXPECT_TRUE(huge.says("-> ring"));
}

TEST_F(Explain, RefusesAFileWithAnError) {
  rules_ = folder_.write("bad.rules", "allreduce -> rnig\n");
  const Outcome outcome = explain("allreduce --nodes 2 --ppn 4");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(outcome.says("bad.rules:1"));
  EXPECT_EQ(outcome.out, "");
}

TEST(InspectCommands, ExplainBadArguments) {
  for (const auto& [arguments, message] : std::initializer_list<std::pair<const char*, const char*>>{
           {"explain alreduce --nodes 2 --ppn 2", "did you mean 'allreduce'"},
           {"explain bcast --nodes 2 --ppn 2 --ranks 5", "means 3 to 4 ranks"},
           {"explain bcast --nodes 0 --ppn 2", "--nodes"},
           {"explain bcast --nodes 2000000 --ppn 2000000", "more ranks than"},
           {"explain bcast --nodes 2 --ppn 2 --bytes 1.5M", "--bytes"},
           {"explain bcast --nodes 2 --ppn 2 --mode async", "unknown mode"},
           {"list nothing", "unknown collective"},
           {"verify bcast binomail", "did you mean 'binomial'"},
           {"verify --size 100000", "--size"}}) {
    const Outcome outcome = tutti_with(arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_TRUE(outcome.says(message));
  }
}

TEST(List, ShowsTheCatalogue) {
  const auto json = nlohmann::json::parse(tutti_with("list --json").out);
  for (const Collective collective : all_collectives) {
    EXPECT_EQ(json[std::string(name_of(collective))].size(), algorithms_of(collective).size());
  }
  const Outcome one = tutti_with("list allreduce");
  EXPECT_TRUE(one.says("tuned 6, libnbc 3"));
  EXPECT_TRUE(one.says("a commutative operation"));
  EXPECT_TRUE(one.never_says("scatterv"));
}

TEST(Verify, ChecksOneAlgorithmAtOneSize) {
  const Outcome outcome = tutti_with("verify allreduce ring --size 70");
  EXPECT_TRUE(outcome.succeeded());
  EXPECT_TRUE(outcome.says("2 algorithms, 4 cases"));
}

}  // namespace
}  // namespace tutti::test
