// Rules that come after start-up: from an info key, and through MPI_T.
#include <format>

#include "tests/jobs/programs.hpp"

namespace tutti::test {
namespace {

/// An empty value stands for a rank without the key.
Outcome run_with_info(const std::vector<std::string>& rules_by_rank) {
  Job job{.placement = one_host(static_cast<int>(rules_by_rank.size())),
          .command = {built("new_rules"), "info"},
          .mca = {traced},
          .limit = std::chrono::seconds(60)};
  for (std::size_t rank = 0; rank < rules_by_rank.size(); ++rank) {
    if (rules_by_rank[rank].empty()) continue;
    job.in_each_rank +=
        std::format("[ $OMPI_COMM_WORLD_RANK != {} ] || export RULES={}\n", rank, quote(rules_by_rank[rank]));
  }
  return run(job);
}

void expect_one_error(const Outcome& job, std::initializer_list<const char*> camps) {
  EXPECT_TRUE(job.failed());
  EXPECT_EQ(job.lines_with("tutti_rules differs between the ranks").size(), 1) << job;
  for (const char* camp : camps) EXPECT_TRUE(job.says(camp));
}

const std::string both_linear = "barrier,bcast -> linear";

TEST(InfoRules, ValuesThatDifferStopTheJob) {
  expect_one_error(run_with_info({both_linear, both_linear, "barrier -> bruck", "barrier -> bruck"}),
                   {"ranks 0-1: 'barrier,bcast -> linear'", "ranks 2-3: 'barrier -> bruck'"});
}

TEST(InfoRules, AKeyOnTheFirstRanksOnlyStopsTheJob) {
  expect_one_error(run_with_info({both_linear, both_linear, ""}),
                   {"ranks 0-1: 'barrier", "rank 2: no such key"});
}

TEST(InfoRules, AKeyOnTheLastRankOnlyStopsTheJob) {
  expect_one_error(run_with_info({"", both_linear}), {"rank 0: no such key", "rank 1: 'barrier"});
}

TEST(InfoRules, SpellingMayDiffer) {
  const Outcome job = run_with_info({both_linear, "BARRIER, bcast->linear # ours"});
  EXPECT_TRUE(job.succeeded());
  EXPECT_TRUE(job.says("-> linear (tutti_rules)"));
}

TEST(InfoRules, ThreadsMakeSuchCommunicatorsAtOnce) {
  EXPECT_TRUE(run({.command = {built("new_rules"), "threads"}}).succeeded());
}

TEST(InfoRules, ACommunicatorWithoutTheKeyCostsNoMessage) {
  Job job{.placement = one_host(3),
          .command = {built("new_rules"), "info"},
          .mca = {with_rules("* -> stock")},
          .counts_messages = true};
  const Traffic with_tutti = run(job).traffic;
  job.with_tutti = false;
  EXPECT_EQ(with_tutti, run(job).traffic);
  EXPECT_FALSE(with_tutti.empty());
}

TEST(WrittenSettings, ApplyToCommunicatorsMadeAfterwards) {
  const Folder folder;
  const Outcome job =
      run({.placement = one_host(3),
           .command = {built("new_rules"), "write", "1", "3", "0"},
           .mca = {traced,
                   {"coll_tuned_bcast_algorithm", "6"},
                   {"coll_tutti_rules_filename", folder.write("rules", "bcast -> knomial")}}});
  EXPECT_TRUE(job.succeeded());
  std::vector<std::string> algorithms;
  for (const std::string& line : job.lines_with("tutti: bcast mode=blocking")) {
    const std::size_t start = line.find("-> ") + 3;
    algorithms.push_back(line.substr(start, line.find(' ', start) - start));
  }
  EXPECT_EQ(algorithms, (std::vector<std::string>{"binomial", "basic_linear", "pipeline", "knomial"})) << job;
}

}  // namespace
}  // namespace tutti::test
