#include <filesystem>
#include <format>

#include "observe/file.hpp"
#include "tests/jobs/programs.hpp"

namespace tutti::test {
namespace {

using profile::Kind;
using profile::Profile;
using profile::Totals;

Job scenario(const std::string& name, const Placement& placement, const std::string& rules = "") {
  Job job{.placement = placement, .command = {built("profiled"), name}};
  if (!rules.empty()) job.mca.insert(with_rules(rules));
  return job;
}

Profile profile_of(Job job) {
  const Folder folder;
  job.mca["coll_tutti_profile"] = folder.path("job.json");
  EXPECT_TRUE(run(job).succeeded());
  EXPECT_EQ(run_shell("ls " + quote(folder.path())).out, "job.json\n");
  return profile::load(folder.path("job.json"));
}

/// The first row of such calls, from this size on.
std::pair<Kind, Totals> row_of(const Profile& profile, Collective collective, Mode mode,
                               Bytes least_bytes = 0) {
  for (const auto& [kind, totals] : profile.rows) {
    if (kind.collective == collective && kind.mode == mode && kind.least_bytes >= least_bytes)
      return {kind, totals};
  }
  throw std::runtime_error("no such row in " + profile::to_json(profile));
}

Traffic traffic_of(const profile::Matrix& matrix) {
  Traffic traffic;
  for (const profile::Flow& flow : matrix.flows())
    traffic[{flow.from, flow.to}] = {flow.messages, flow.bytes};
  return traffic;
}

using ProfileOnHosts = OnTestHosts;

TEST_F(ProfileOnHosts, CountsWhatOpenMpisMonitoringCounts) {
  const Placement placement{1, 2, 1, 2, 1};
  Job job = scenario("everything", placement,
                     "* mode=persistent -> han segment=1K; * mode=nonblocking -> ring segment=1K");
  job.mca["coll_tutti_shared_memory"] = "0";  // so that on-node pieces are messages, which monitoring sees
  const Profile profile = profile_of(job);
  job.counts_messages = true;
  const Outcome monitored = run(job);
  ASSERT_TRUE(monitored.succeeded());

  Traffic counted = traffic_of(profile.rank_traffic);
  ASSERT_EQ(counted.size(), monitored.traffic.size());
  Bytes between_nodes = 0;
  for (const auto& [pair, sent] : monitored.traffic) {
    const bool is_on_node = placement[pair.first] == placement[pair.second];
    // The profile leaves out the handshakes that offer shared memory, of 16 bytes each.
    const std::uint64_t handshakes = is_on_node ? sent.messages - counted[pair].messages : 0;
    EXPECT_LT(handshakes, 50);
    EXPECT_EQ(sent, (Sent{counted[pair].messages + handshakes, counted[pair].bytes + 16 * handshakes}));
    between_nodes += is_on_node ? 0 : sent.bytes;
  }
  Totals sum;
  for (const auto& [kind, totals] : profile.rows) sum.add(totals);
  EXPECT_EQ(sum.calls, placement.size() * global_collectives.size() * all_modes.size() * 2 * 2);
  EXPECT_EQ(sum.between_nodes_bytes, between_nodes);
  Traffic nodes = traffic_of(profile.node_traffic);
  EXPECT_EQ((nodes[{0, 1}].bytes + nodes[{1, 0}].bytes), between_nodes);
  EXPECT_EQ((nodes[{0, 0}].bytes + nodes[{1, 1}].bytes), sum.on_node_bytes);
  EXPECT_EQ(profile.node_names, (std::map<std::uint32_t, std::string>{{0, "n1"}, {1, "n2"}}));
}

TEST(Profile, ShowsRingsOnFreedSubcommunicatorsInWorldRanks) {
  // MPI_Comm_split makes calls of its own, which stock takes out of the matrix.
  const Profile profile =
      profile_of(scenario("strided", one_host(6), "allgather ranks=3 -> ring; * -> stock"));
  const Sent link{.messages = 3 * 2, .bytes = Bytes{3} * 2 * 1024};
  EXPECT_EQ(
      traffic_of(profile.rank_traffic),
      (Traffic{
          {{4, 2}, link}, {{2, 0}, link}, {{0, 4}, link}, {{1, 3}, link}, {{3, 5}, link}, {{5, 1}, link}}));
  const auto [kind, totals] = row_of(profile, Collective::allgather, Mode::blocking);
  EXPECT_EQ(kind.communicator, "<b>half</b> \"\uFFFD");
  EXPECT_EQ(std::tuple(kind.nodes, kind.ppn, kind.ranks, kind.least_bytes, kind.most_bytes),
            std::tuple(1, 3, 3, 1024, 2047));
  EXPECT_EQ(std::tuple(totals.processes, totals.calls, totals.on_node_bytes),
            std::tuple(6, 18, 6 * link.bytes));
  EXPECT_GT(row_of(profile, Collective::allreduce, Mode::nonblocking).second.inside, 0);
}

TEST(Profile, SplitsTimeAndAccountsForRules) {
  const Folder folder;
  Job job = scenario("pauses", one_host(2));
  const std::string rules = folder.write("site.rules",
                                         "reduce -> han\n"
                                         "scan,reduce -> linear\n"
                                         "gather,scatter bytes=1K.. -> stock\n");
  job.mca["coll_tutti_rules_filename"] = rules;
  const Profile profile = profile_of(job);

  constexpr double pause = 0.1;
  const Totals barrier = row_of(profile, Collective::barrier, Mode::nonblocking).second;
  EXPECT_GE(barrier.in_flight - barrier.inside, pause);
  const auto [reduce_kind, reduce] = row_of(profile, Collective::reduce, Mode::blocking);
  EXPECT_GE(reduce.reducing, pause);
  EXPECT_LE(reduce.reducing + reduce.moving, reduce.inside);
  EXPECT_GE(reduce.slowest_inside, std::max(pause, reduce.inside / 2));
  const Totals bcast = row_of(profile, Collective::bcast, Mode::blocking).second;
  EXPECT_GT(bcast.moving, 0);
  EXPECT_GT(bcast.waiting() + bcast.late, 0);
  EXPECT_EQ(bcast.reducing, 0);
  EXPECT_EQ(bcast.on_node_bytes, 4 << 20);

  EXPECT_EQ(reduce_kind.whole.rule, rules + ":2");
  ASSERT_EQ(profile.passed_over.size(), 1);
  EXPECT_EQ(profile.passed_over.begin()->first.rule.rule, rules + ":1");
  EXPECT_EQ(profile.passed_over.begin()->second, 1);
  ASSERT_EQ(profile.unused_rules.size(), 2);
  EXPECT_EQ(profile.unused_rules.rbegin()->second,
            (profile::RuleText{rules + ":3", "gather,scatter bytes=1K.. -> stock"}));
}

TEST(Profile, LosesNoCallOfThreads) {
  const Totals totals =
      row_of(profile_of(scenario("threads", one_host(2))), Collective::bcast, Mode::blocking).second;
  EXPECT_EQ(totals.calls, 2 * 4 * 600);
  EXPECT_EQ(totals.on_node_bytes, 4 * 600 * (1024 + 1623) / 2);
}

TEST(Profile, KeepsItsFolderAndCountsCallsInsideFinalize) {
  const Folder folder;
  Job job = scenario("late", one_host(3));
  job.in_each_rank = "cd " + quote(folder.path());
  job.mca["coll_tutti_profile"] = "job.json";
  ASSERT_TRUE(run(job).succeeded());
  EXPECT_EQ(row_of(profile::load(folder.path("job.json")), Collective::barrier, Mode::blocking).second.calls,
            3);
}

Outcome report(const std::string& arguments) {
  return run_shell(quote(built("tutti")) + " report " + arguments);
}

TEST_F(ProfileOnHosts, BlamesTheLateRankAlikeOnStockAndOnTutti) {
  const Folder folder;
  for (const std::string side : {"stock", "tutti"}) {
    Job job = scenario("unbalanced", blocks(2, 2));
    if (side == "stock") job.command.insert(job.command.begin(), "--stock");
    job.mca["coll_tutti_profile"] = folder.path(side);
    ASSERT_TRUE(run(job).succeeded());
    const Profile profile = profile::load(folder.path(side));
    EXPECT_TRUE(side == "stock" || profile.rows.size() == 2) << profile.rows.size() << " rows";
    for (const auto& [kind, totals] : profile.rows)
      EXPECT_EQ(kind.collective, Collective::allreduce) << "MPI_Pcontrol leaves the barrier out";
    for (const Mode mode : {Mode::blocking, Mode::nonblocking}) {
      // Stock's han makes communicators, with shorter calls.
      const auto [kind, totals] = row_of(profile, Collective::allreduce, mode, sizeof(double));
      EXPECT_EQ(kind.is_stock(), side == "stock");
      // Three ranks wait twice for 0.1 s.
      EXPECT_GT(totals.late_ranks.at(3), 0.3);
      EXPECT_NE(totals.slowest_call.rank, 3);
    }
    const Outcome text = report(quote(folder.path(side)));
    EXPECT_TRUE(text.out.starts_with("What to do: balance the load.")) << text;
    for (const char* part : {"above all for rank 3", "(profiled.cpp:", "MPI_DOUBLE", "MPI_MAX"})
      EXPECT_TRUE(text.says(part));
    EXPECT_TRUE(text.says(side == "stock" ? "what they sent is not known" : "Each node's link"));
  }
  const Outcome both =
      report(std::format("--compare {} {}", quote(folder.path("stock")), quote(folder.path("tutti"))));
  EXPECT_TRUE(both.says("A's time over B's"));
  EXPECT_EQ(both.lines_with("8..<16").size(), 2) << both;
}

TEST(Profile, TimesEachStartOfStocksPersistentRequests) {
  const Profile profile = profile_of(scenario("everything", one_host(2), "* -> stock"));
  const Totals totals = row_of(profile, Collective::bcast, Mode::persistent).second;
  EXPECT_EQ(totals.calls, 2 * 2);
  EXPECT_GT(totals.inside, 0);
}

TEST(Profile, SurvivesSigterm) {
  const Folder folder;
  Job job = scenario("terminated", one_host(2));
  job.mca["coll_tutti_profile"] = folder.path("job.json");
  EXPECT_TRUE(run(job).failed());
  EXPECT_TRUE(report(quote(folder.path("job.json"))).says("barrier"));
}

TEST_F(ProfileOnHosts, IsNotReplacedByALauncherThatEndsLater) {
  const Folder folder;
  Job inner = scenario("late", one_host(2));
  inner.mca["coll_tutti_profile"] = folder.path("job.json");
  Job outer = inner;
  outer.placement = one_host(1);
  outer.command.back() = "launcher";
  outer.in_each_rank = "export INNER_JOB=" +
                       quote(R"(env -i PATH="$PATH" HOME="$HOME" TMPDIR="$TMPDIR" )" + mpirun_line(inner));
  const Outcome both = run(outer);
  EXPECT_TRUE(both.succeeded());
  EXPECT_TRUE(both.says("another job has written"));
  EXPECT_EQ(profile::load(folder.path("job.json")).job_ranks, 2);
}

TEST(Profile, HasTheJobAndTheProcessInItsName) {
  const Folder folder;
  Job job = scenario("late", one_host(1));
  job.in_each_rank = "export SLURM_JOB_ID=4711; echo 4711-$$-100%-%x";
  job.mca["coll_tutti_profile"] = folder.path("%j-%p-100%%-%x");
  const Outcome outcome = run(job);
  EXPECT_EQ(run_shell("ls " + quote(folder.path())).out, outcome.out) << outcome;
}

TEST(Profile, OfOneRankIsEmpty) {
  const Profile profile = profile_of(scenario("late", one_host(1)));
  EXPECT_EQ(profile.covered_ranks(), 1);
  EXPECT_TRUE(profile.rows.empty());
}

TEST(Profile, ThatCannotBeWrittenDoesNotHarmTheJob) {
  const Folder folder;
  const std::string path = folder.path("missing/job.json");
  Job job{.command = one_call("allreduce"), .mca = {{"coll_tutti_profile", path}}};
  const Outcome outcome = run(job);
  EXPECT_TRUE(outcome.succeeded());
  EXPECT_EQ(
      outcome.lines_with("cannot write " + path + ": No such file or directory; the job runs on").size(), 1);
  EXPECT_TRUE(outcome.says("the file is lost"));
}

TEST(Profile, OfASpawnedJobDoesNotReplaceItsParents) {
  const Folder folder;
  Job job = scenario("spawn", one_host(2));
  job.mca["coll_tutti_profile"] = folder.path("job.json");
  ASSERT_TRUE(run(job).succeeded());
  std::map<bool, std::uint32_t> ranks_by_parenthood;
  for (const auto& file : std::filesystem::directory_iterator(folder.path()))
    ranks_by_parenthood[file.path().filename() == "job.json"] = profile::load(file.path()).job_ranks;
  EXPECT_EQ(ranks_by_parenthood, (std::map<bool, std::uint32_t>{{true, 2}, {false, 1}}));
}

TEST(Profile, CountsTheCommunicatorsLeftToStock) {
  const Profile profile =
      profile_of({.command = one_call("allreduce"), .mca = {{"coll_tutti_priority", "-1"}}});
  EXPECT_EQ(profile.stepped_aside,
            (std::map<std::string, std::uint64_t>{{"coll_tutti_priority is negative", 1}}));
  EXPECT_TRUE(profile.rows.empty());
}

TEST(Profile, OfASessionComesInPartsThatMerge) {
  if (open_mpi_major_version() < 5) GTEST_SKIP() << "sessions need Open MPI 5";
  const Folder folder;
  Job job = scenario("session", one_host(2));
  job.mca["coll_tutti_profile"] = folder.path("job");
  ASSERT_TRUE(run(job).succeeded());
  const Profile profile = profile::load_all({{folder.path("job.0"), folder.path("job.1")}});
  EXPECT_EQ(profile.covered_ranks(), 2);
  EXPECT_EQ(row_of(profile, Collective::allgather, Mode::blocking, 1024).second.on_node_bytes, 2048);
}

TEST(Counters, AreReadThroughMpiT) {
  EXPECT_EQ(run(scenario("counters", one_host(2))).lines_with("bcast calls=5 bytes=500, scan calls=0").size(),
            2);
}

}  // namespace
}  // namespace tutti::test
