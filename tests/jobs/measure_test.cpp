// `tutti bench` and `tutti tune` in real jobs, started without `tutti run`.
#include <gtest/gtest.h>

#include <sstream>

#include "coll_base/rules/files.hpp"
#include "tests/support/job.hpp"

namespace tutti::test {
namespace {

Job tutti_job(const Placement& placement, const std::string& words,
              const std::vector<std::string>& more = {}) {
  Job job{.placement = placement, .command = {built("tutti")}, .with_tutti = false};
  std::istringstream stream(words);
  for (std::string word; stream >> word;) job.command.push_back(word);
  job.command.insert(job.command.end(), more.begin(), more.end());
  return job;
}

const std::string briefly = " --time 0 --min-rounds 1 --batch 3 --format csv";

class BenchVariation : public testing::TestWithParam<std::string> {};

TEST_P(BenchVariation, EveryCallInEveryModeIsRight) {
  const Outcome job = run(tutti_job(one_host(3), "bench --sizes 12,13,20000 " + GetParam() + briefly));
  EXPECT_TRUE(job.succeeded());
  EXPECT_EQ(job.lines_with(",1,3,3,\"tutti\",1,").size(), (21 * 3 + 1) * 3) << job;
  EXPECT_TRUE(job.never_says("false"));
}

// Stock has faults of its own in place, and with a communicator that is freed.
INSTANTIATE_TEST_SUITE_P(Bench, BenchVariation,
                         testing::Values("--uneven --outstanding 2 --user-op --overlap 1 --polls 1",
                                         "--contenders tutti --in-place --uneven --strided --fresh",
                                         "--contenders tutti --cycle --sparse --root 2",
                                         "--contenders repeated,tutti --vary --seed 7 --in-place --strided",
                                         "--vary --cold 64K --communicators 5 --outstanding 4",
                                         "--contenders tutti --split --lifetime 3"));

TEST(Bench, SizesFollowTheSeedAndOnlyRepeatedRehearsesThem) {
  const auto bytes_sent = [](const std::string& options) {
    Job job = tutti_job(one_host(2),
                        "bench bcast --modes blocking --sizes 1M --root 0 --vary " + options + briefly);
    job.mca = {{"coll_tutti_rules", "bcast -> linear"}};
    job.counts_messages = true;
    Outcome outcome = run(job);
    EXPECT_TRUE(outcome.succeeded());
    // Without the few bytes that keep the ranks in step.
    return static_cast<int>(outcome.traffic[{0, 1}].bytes >> 12);
  };
  const auto usual = bytes_sent("--contenders tutti");
  EXPECT_NEAR(bytes_sent("--contenders stock"), usual, 1);
  EXPECT_NE(bytes_sent("--contenders tutti --seed 2"), usual);
  EXPECT_NE(bytes_sent("--contenders repeated"), usual);
}

TEST(Bench, RefusesPatternsThatWouldMislead) {
  for (const auto& [options, complaint] : {std::pair{"--split", "as two jobs"},
                                           {"--contenders repeated", "needs --vary"},
                                           {"--lifetime 3", "needs --cycle or --split"},
                                           {"--cold much", "much"}}) {
    const Outcome outcome = run_shell(quote(built("tutti")) + " bench " + options);
    EXPECT_TRUE(outcome.failed());
    EXPECT_TRUE(outcome.says(complaint));
  }
}

TEST(SideEffects, AreMeasuredOnStockAndOnTutti) {
  for (const bool with_tutti : {false, true}) {
    for (const auto& [what, figure] :
         {std::pair{"requests", "MiB PSS"}, {"communicators", "MiB PSS"}, {"waiting", "us for an MPI_Put"}}) {
      const Outcome job = run({.placement = one_host(3),
                               .command = {built("side_effects"), what, "20"},
                               .with_tutti = with_tutti});
      EXPECT_TRUE(job.succeeded());
      EXPECT_TRUE(job.says(figure));
    }
  }
}

TEST(Bench, EachContenderRunsItsOwnAlgorithm) {
  const auto bytes_from_one_to_two = [](const std::vector<std::string>& contender) {
    Job job = tutti_job(one_host(3), "bench bcast --modes blocking --sizes 1M --root 0" + briefly, contender);
    job.mca = {{"coll_tuned_use_dynamic_rules", "1"}, {"coll_tuned_bcast_algorithm", "basic_linear"}};
    job.counts_messages = true;
    Outcome outcome = run(job);
    EXPECT_TRUE(outcome.succeeded());
    return outcome.traffic[{1, 2}].bytes >> 20;
  };
  EXPECT_EQ(bytes_from_one_to_two({"--contenders", "stock"}), 0);
  EXPECT_EQ(bytes_from_one_to_two({"--contenders", "stock", "--rules", "bcast -> pipeline"}), 6);
}

TEST(Bench, StockNeverReachesTutti) {
  Job job = tutti_job(one_host(2), "bench scan --sizes 8 --contenders stock,control" + briefly);
  job.with_tutti = true;
  job.mca = {{"coll_tutti_trace", "1"}};
  const Outcome outcome = run(job);
  EXPECT_TRUE(outcome.succeeded());
  EXPECT_TRUE(outcome.never_says("tutti: scan"));
}

TEST(Bench, RefusesToTimeStockAsTutti) {
  // Left out, outranked, and stepping aside.
  for (const auto& [name, value] :
       {std::pair{"coll", "^tutti"}, {"coll_basic_priority", "100"}, {"coll_tutti_priority", "-1"}}) {
    Job job = tutti_job(one_host(2), "bench barrier" + briefly);
    job.mca = {{name, value}};
    const Outcome outcome = run(job);
    EXPECT_TRUE(outcome.failed());
    EXPECT_EQ(outcome.lines_with("Tutti is not active").size(), 1) << outcome;
  }
}

TEST(Bench, BadOptionsAreUsageErrors) {
  for (const char* words :
       {"bench alreduce", "bench --sizes 1K..8", "bench --rules 'bcast -> rng'", "bench --rules ''",
        "bench --outstanding 0", "bench --time nan", "tune", "tune -o x --algorithms stock",
        "tune -o x bcast_init", "tune -o x --budget -1", "tune -o x --budget nan"}) {
    const Outcome outcome = run_shell(quote(built("tutti")) + ' ' + words);
    EXPECT_EQ(outcome.status, 2) << outcome;
  }
}

TEST_F(OnTestHosts, TuneCoversTheLayoutsOfAnUnevenJobAndResumes) {
  const Folder folder;
  const std::string rules = folder.path("site.rules");
  const Job job = tutti_job({1, 2, 1}, "tune allreduce --sizes 64 -o", {rules});
  EXPECT_TRUE(run(job).succeeded());
  const RuleFile file = load_rule_file(rules);
  EXPECT_FALSE(file.has_errors) << file.messages;
  for (const char* layout : {"nodes=1 ppn=2 ranks=2", "nodes=2 ppn=1 ranks=2", "nodes=2 ppn=2 ranks=3"}) {
    EXPECT_NE(read_file(rules).find(std::string("# Measured on ") + layout), std::string::npos) << layout;
  }

  const Outcome again = run(job);
  EXPECT_TRUE(again.says("resuming with 6 points"));
  EXPECT_TRUE(again.says("tutti tune: 0 measurements"));
}

TEST(Tune, MeasuresOnlyTheCallsOfAProfile) {
  const Folder folder;
  Job application =
      tutti_job(one_host(2), "bench iallgather --sizes 3000 --contenders tutti --min-rounds 500");
  application.mca = {{"coll_tutti_profile", folder.path("profile.json")}};
  ASSERT_TRUE(run(application).succeeded());
  EXPECT_TRUE(run(tutti_job(one_host(3), "tune allgather bcast --modes nonblocking --profile",
                            {folder.path("profile.json"), "-o", folder.path("app.rules")}))
                  .says("the winners at 1 point "));
  EXPECT_NE(read_file(folder.path("app.rules.json"))
                .find(R"("allgather","mode":"nonblocking","nodes":1,"ppn":2,"ranks":2,"bytes":3000,)"),
            std::string::npos);
}

TEST(Tune, SaysOnceThatItCannotWrite) {
  const Folder folder;
  const Outcome outcome = run(tutti_job(one_host(3), "tune -o", {folder.path("missing/site.rules")}));
  EXPECT_TRUE(outcome.failed());
  EXPECT_EQ(outcome.lines_with("cannot write").size(), 1) << outcome;
}

}  // namespace
}  // namespace tutti::test
