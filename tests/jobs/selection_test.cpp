// Which algorithm ran, told from the messages that the ranks sent. The trace has to agree.

#include <format>

#include "coll_base/cpu.hpp"
#include "tests/jobs/programs.hpp"

namespace tutti::test {
namespace {

constexpr Sent one_vector{1, 1024};

/// The messages of a 1 KiB bcast from rank 0, by `linear` and by `pipeline segment=0`.
Traffic star(int ranks) {
  Traffic traffic;
  for (int rank = 1; rank < ranks; ++rank) traffic[{0, rank}] = one_vector;
  return traffic;
}

Traffic chain(int ranks, Sent sent = one_vector) {
  Traffic traffic;
  for (int rank = 1; rank < ranks; ++rank) traffic[{rank - 1, rank}] = sent;
  return traffic;
}

Outcome observe(Job job) {
  job.counts_messages = true;
  job.mca.insert(traced);
  Outcome outcome = run(job);
  EXPECT_TRUE(outcome.succeeded());
  return outcome;
}

/// The part of the traffic that crosses between hosts, by pair of hosts.
Traffic between_hosts(const Traffic& traffic, const Placement& placement) {
  Traffic crossing;
  for (const auto& [ranks, sent] : traffic) {
    if (placement[ranks.first] == placement[ranks.second]) continue;
    Sent& sum = crossing[{placement[ranks.first], placement[ranks.second]}];
    sum = {sum.messages + sent.messages, sum.bytes + sent.bytes};
  }
  return crossing;
}

TEST(Selection, FollowsTheJobsProcessors) {
  const std::string rules =
      std::format("bcast cpu={} -> linear; bcast cpu={} -> pipeline segment=0",
                  name_of(this_cpu() == Cpu::amd ? Cpu::intel : Cpu::amd), name_of(this_cpu()));
  EXPECT_EQ(
      observe({.placement = one_host(3), .command = one_call("bcast"), .mca = {with_rules(rules)}}).traffic,
      chain(3));
}

TEST(Selection, TheTraceNamesWhatRunsInstead) {
  const Outcome job = observe({.placement = one_host(4),
                               .command = one_call("bcast", "blocking", 12),
                               .mca = {with_rules("bcast -> scatter_allgather")}});
  EXPECT_EQ(job.lines_with("runs knomial instead: the vector is too short").size(), 1) << job;
  EXPECT_EQ(job.traffic.size(), 3) << "a tree reaches each rank once";
}

using SelectionOnHosts = OnTestHosts;

TEST_F(SelectionOnHosts, OneFileChoosesByNodesAndRanksPerNode) {
  const Folder folder;
  const std::string file = folder.write("site.rules",
                                        "bcast nodes=2 ppn=4 -> linear\n"
                                        "bcast nodes=4 ppn=2 -> pipeline segment=0\n");
  Job job{.placement = blocks(2, 4),
          .command = one_call("bcast"),
          .mca = {{"coll_tuned_dynamic_rules_filename", file}}};
  const Outcome wide = observe(job);
  EXPECT_EQ(wide.traffic, star(8));
  EXPECT_TRUE(wide.says("tutti: bcast mode=blocking nodes=2 ppn=4 ranks=8 bytes=1024 -> "));
  EXPECT_TRUE(wide.says("site.rules:1)"));

  job.placement = blocks(4, 2);
  const Outcome narrow = observe(job);
  EXPECT_EQ(narrow.traffic, chain(8));
  EXPECT_EQ(narrow.lines_with("site.rules:2)").size(), 1) << narrow;
}

TEST_F(SelectionOnHosts, UnevenShuffledNodesAreCounted) {
  const Outcome job = observe({.placement = {2, 1, 3, 1, 1, 2},
                               .command = one_call("bcast"),
                               .mca = {with_rules("bcast nodes=3 ppn=3 ranks=6 -> pipeline segment=0")}});
  EXPECT_EQ(job.traffic, chain(6));
}

TEST_F(SelectionOnHosts, TheBetweenNodeRuleSteersHanInEveryMode) {
  const Placement round_robin{1, 2, 3, 1, 2, 3, 1};
  const auto crossing = [&](const char* mode, const std::string& stage) {
    const std::string rules = "bcast -> han lanes=1; bcast level=inter -> " + stage;
    return between_hosts(
        observe({.placement = round_robin, .command = one_call("bcast", mode), .mca = {with_rules(rules)}})
            .traffic,
        round_robin);
  };
  for (const char* mode : {"blocking", "nonblocking", "persistent"}) {
    EXPECT_EQ(crossing(mode, "linear"), (Traffic{{{1, 2}, one_vector}, {{1, 3}, one_vector}})) << mode;
    EXPECT_EQ(crossing(mode, "pipeline"), (Traffic{{{1, 2}, one_vector}, {{2, 3}, one_vector}})) << mode;
  }
}

TEST_F(SelectionOnHosts, SmallAlltoallBlocksTravelTogether) {
  const Placement placement{1, 2, 1, 2, 1};
  const Outcome job = observe({.placement = placement, .command = one_call("alltoall", "blocking", 8)});
  const Sent all_blocks{1, 3 * 2 * 8};
  EXPECT_EQ(between_hosts(job.traffic, placement), (Traffic{{{1, 2}, all_blocks}, {{2, 1}, all_blocks}}));
}

TEST(Selection, EachModeHasItsOwnRule) {
  const auto traffic_in = [](const char* mode) {
    return observe({.placement = one_host(4),
                    .command = one_call("bcast", mode),
                    .mca = {with_rules("bcast_init -> pipeline segment=256; ibcast -> pipeline segment=0;"
                                       "bcast -> linear")}})
        .traffic;
  };
  EXPECT_EQ(traffic_in("blocking"), star(4));
  EXPECT_EQ(traffic_in("nonblocking"), chain(4));
  EXPECT_EQ(traffic_in("persistent"), chain(4, {4, 1024}));
}

TEST(Selection, SizeBoundsAreInclusive) {
  const auto traffic_of = [](std::uint64_t bytes) {
    return observe({.placement = one_host(3),
                    .command = one_call("bcast", "blocking", bytes),
                    .mca = {with_rules("bcast bytes=..1K -> linear; bcast -> pipeline segment=0")}})
        .traffic;
  };
  EXPECT_EQ(traffic_of(1024), star(3));
  EXPECT_EQ(traffic_of(1025), chain(3, {1, 1025}));
}

TEST(Selection, InlineRulesBeatTheFile) {
  const Folder folder;
  const Outcome job = observe({.placement = one_host(4),
                               .command = one_call("bcast"),
                               .mca = {with_rules("bcast -> pipeline segment=0"),
                                       {"coll_tutti_rules_filename", folder.write("a", "bcast -> linear")}}});
  EXPECT_EQ(job.traffic, chain(4));
}

TEST(Selection, ARuleThatCannotServeIsPassedOver) {
  const Outcome job = observe({.placement = one_host(3),
                               .command = one_call("barrier"),
                               .mca = {with_rules("barrier -> two_proc; barrier -> linear")}});
  const Sent signal{1, 0};
  EXPECT_EQ(job.traffic, (Traffic{{{0, 1}, signal}, {{0, 2}, signal}, {{1, 0}, signal}, {{2, 0}, signal}}));
  EXPECT_TRUE(job.says("exactly 2 ranks"));
}

TEST(Selection, StockSendsWhatItSendsWithoutTutti) {
  for (const char* mode : {"blocking", "nonblocking", "persistent"}) {
    Job job{
        .placement = one_host(4), .command = one_call("allreduce", mode), .mca = {with_rules("* -> stock")}};
    const Outcome handed_over = observe(job);
    job.with_tutti = false;
    EXPECT_EQ(handed_over.traffic, observe(job).traffic) << mode;
    EXPECT_FALSE(handed_over.traffic.empty());
  }
}

TEST(Selection, OnOneNodeTheDefaultsSendNoDataAsMessages) {
  for (const char* collective : {"allgather", "allreduce", "alltoall", "bcast", "reduce", "scatter"}) {
    const Outcome job =
        observe({.placement = one_host(3), .command = one_call(collective, "blocking", 30'000)});
    for (const auto& [ranks, sent] : job.traffic) EXPECT_LT(sent.bytes, 1000) << job;
  }
}

TEST(Selection, ABrokenFileIsReportedOnceAndNotUsed) {
  const Folder folder;
  const std::string file = folder.write("site.rules", "bcast -> linear\nallreduce -> rign\n");
  Job job{.placement = one_host(4),
          .command = one_call("bcast"),
          .mca = {{"coll_tuned_dynamic_rules_filename", file}}};
  const Outcome lenient = observe(job);
  EXPECT_EQ(lenient.lines_with("site.rules:2:14").size(), 1) << lenient;
  EXPECT_NE(lenient.traffic, star(4));

  job.mca.emplace("coll_tutti_strict", "1");
  const Outcome strict = run(job);
  EXPECT_TRUE(strict.failed());
  EXPECT_EQ(strict.lines_with("site.rules:2:14").size(), 1) << strict;
}

}  // namespace
}  // namespace tutti::test
