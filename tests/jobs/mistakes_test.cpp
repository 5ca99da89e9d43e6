// Ranks that disagree, or stay away, get an error or a report that names them.
#include <format>

#include "tests/jobs/programs.hpp"

namespace tutti::test {
namespace {

struct Mistake {
  std::string scenario;
  std::string mode;
  Placement placement;
  std::string message;
};

std::ostream& operator<<(std::ostream& stream, const Mistake& mistake) { return stream << mistake.scenario; }

std::string name_of_mistake(const testing::TestParamInfo<Mistake>& tested) {
  const auto& [scenario, mode, placement, message] = tested.param;
  std::string name = std::format("{}_{}_on_{}", scenario, mode, std::max(placement.back(), 1));
  std::ranges::replace(name, '-', '_');
  return name;
}

class WithAMistake : public testing::TestWithParam<Mistake> {
 protected:
  void SetUp() override {
    if (GetParam().placement[0] != 0 && !has_test_hosts()) GTEST_SKIP() << needs_test_hosts;
  }
  static Outcome run_it(std::map<std::string, std::string> mca = {}) {
    return run({.placement = GetParam().placement,
                .command = {built("mistaken"), GetParam().scenario, GetParam().mode},
                .mca = std::move(mca)});
  }
};

using Mismatch = WithAMistake;

TEST_P(Mismatch, EndsTheJobWithOneMessage) {
  const Outcome job = run_it();
  EXPECT_TRUE(job.failed());
  EXPECT_EQ(job.lines_with("tutti:"), std::vector{"tutti: " + GetParam().message}) << job;
}

const std::string call_101 = "call 101 on MPI_COMM_WORLD: ";
const std::string skipped_bcast = call_101 + "ranks 0-2 were in MPI_Bcast, rank 3 is in MPI_Allreduce";
const std::string skipped_allreduce = call_101 + "ranks 0-2 are in MPI_Allreduce, rank 3 is in MPI_Barrier";

INSTANTIATE_TEST_SUITE_P(
    ByDefault, Mismatch,
    testing::Values(
        Mistake{"skipped-bcast", "blocking", one_host(4), skipped_bcast},
        Mistake{"skipped-bcast", "blocking", blocks(4, 1), skipped_bcast},
        Mistake{"skipped-allreduce", "blocking", one_host(4), skipped_allreduce},
        Mistake{"skipped-allreduce", "blocking", blocks(2, 2), skipped_allreduce},
        Mistake{"skipped-allreduce", "nonblocking", blocks(2, 1),
                "nonblocking " + call_101 + "rank 0 is in MPI_Iallreduce, rank 1 is in MPI_Ibarrier"},
        Mistake{
            "operation", "persistent", one_host(2),
            "persistent " + call_101 +
                "rank 0 is in MPI_Allreduce_init with MPI_SUM, rank 1 is in MPI_Allreduce_init with MPI_MAX"},
        Mistake{"root", "blocking", one_host(3),
                call_101 + "ranks 0-1 were in MPI_Bcast with root 0, rank 2 was in MPI_Bcast with root 2"},
        Mistake{"silence", "blocking", one_host(2),
                call_101 + "rank 0 is in MPI_Reduce, rank 1 is in MPI_Bcast"},
        Mistake{"short-room", "blocking", one_host(2),
                call_101 + "in MPI_Bcast, rank 0 sends more than rank 1 has room for, which is 4 bytes"}),
    name_of_mistake);

using Checked = WithAMistake;

TEST_P(Checked, NamesTheOddRankAndItsStack) {
  const Outcome job = run_it({{"coll_tutti_check", "1"}});
  EXPECT_TRUE(job.failed());
  EXPECT_EQ(job.lines_with(GetParam().message).size(), 1) << job;
  EXPECT_TRUE(job.says(std::format("tutti: rank {} is at:", GetParam().placement.size() - 1)));
  EXPECT_TRUE(job.says("main (mistaken.cpp:"));
}

INSTANTIATE_TEST_SUITE_P(
    WithCheck, Checked,
    testing::Values(
        Mistake{"size", "blocking", blocks(2, 2),
                "ranks 0-2 are in MPI_Allreduce with 4 bytes, rank 3 is in MPI_Allreduce with 400000 bytes"},
        Mistake{"root", "nonblocking", one_host(3),
                "ranks 0-1 are in MPI_Ibcast with root 0, rank 2 is in MPI_Ibcast with root 2"},
        Mistake{"in-place", "persistent", one_host(3),
                "with a send buffer, rank 2 is in MPI_Allreduce_init with MPI_IN_PLACE"},
        Mistake{"block", "blocking", one_host(3),
                "in MPI_Alltoallv, rank 2 sends 4 bytes to rank 0, which expects 8"},
        Mistake{"mode", "blocking", one_host(3),
                "ranks 0-1 are in MPI_Allreduce, rank 2 is in MPI_Iallreduce"}),
    name_of_mistake);

using Stall = WithAMistake;

TEST_P(Stall, IsReportedOnceAndTheJobGoesOn) {
  const Outcome job = run_it({{"coll_tutti_stall", "1"}});
  EXPECT_TRUE(job.succeeded());
  EXPECT_EQ(job.lines_with("has waited for 1 s").size(), 1) << job;
  EXPECT_TRUE(job.says(GetParam().message));
}

INSTANTIATE_TEST_SUITE_P(
    WithAMissingRank, Stall,
    testing::Values(Mistake{"computing", "blocking", blocks(2, 2),
                            "arrived: ranks 0-2\n  missing: rank 3 on n2: outside MPI; last in MPI_Barrier, "
                            "call 100 on MPI_COMM_WORLD"},
                    Mistake{"computing", "nonblocking", blocks(2, 1),
                            "missing: rank 1 on n2: outside MPI or stopped"},
                    Mistake{"receiving",
                            "blocking",
                            {1, 1, 1, 2},
                            "missing: rank 2 (3 in MPI_COMM_WORLD) on n2: in another MPI call"},
                    Mistake{"stopped", "persistent", one_host(3), ": stopped; last in MPI_Barrier_init"}),
    name_of_mistake);

TEST(Mistakes, WithErrorsReturnedEveryRankGetsOut) {
  const Outcome job = run({.placement = has_test_hosts() ? blocks(2, 2) : one_host(4),
                           .command = {built("mistaken"), "survive"}});
  EXPECT_TRUE(job.succeeded());
  EXPECT_EQ(job.lines_with("got MPI_ERR_NOT_SAME").size(), 4) << job;
  EXPECT_EQ(job.lines_with("tutti:").size(), 1) << job;
}

TEST(Mistakes, BlockingAndNonblockingCallsMayComeInEitherOrder) {
  const Outcome job = run({.placement = one_host(3), .command = {built("mistaken"), "swapped-modes"}});
  EXPECT_TRUE(job.succeeded());
  EXPECT_TRUE(job.never_says("tutti:"));
}

TEST(Mistakes, TheCheckRaisesNoFalseAlarm) {
  const Outcome job = run({.placement = has_test_hosts() ? blocks(2, 2) : one_host(4),
                           .command = suite("Data.EachKindOfCall:Neighbours.*:Communicators.*:Soak.*",
                                            {"--soak-calls=300", "--exact-room"}),
                           .mca = {{"coll_tutti_check", "1"}}});
  EXPECT_TRUE(job.succeeded());
  EXPECT_TRUE(job.never_says("tutti:"));
}

TEST(Waiting, ForLongGivesUpTheCore) {
  EXPECT_TRUE(run({.command = {built("mistaken"), "asleep"}}).says("rank 0 has slept"));
}

}  // namespace
}  // namespace tutti::test
