// The harness itself: the other tests mean nothing unless ranks land where they should.
//
// The ranks go on to an MPI program, because Open MPI 5's mpirun sometimes hangs if they end at once.
#include "tests/jobs/programs.hpp"

namespace tutti::test {
namespace {

using Cluster = OnTestHosts;

TEST_F(Cluster, PlacesEachRankOnItsHost) {
  const Outcome job = run({.placement = {2, 1, 1, 3, 2},
                           .command = one_call("barrier"),
                           .with_tutti = false,
                           .in_each_rank = "echo \"$OMPI_COMM_WORLD_RANK on $(hostname)\""});
  ASSERT_TRUE(job.succeeded());
  for (const char* line : {"0 on n2", "1 on n1", "2 on n1", "3 on n3", "4 on n2"})
    EXPECT_TRUE(job.says(line));
}

TEST_F(Cluster, GivesEachHostItsOwnSharedMemory) {
  const Outcome job = run({.placement = {1, 2},
                           .command = one_call("barrier"),
                           .with_tutti = false,
                           .before = "on n2 touch /dev/shm/mark",
                           .in_each_rank = "[ ! -e /dev/shm/mark ] || echo \"marked on $(hostname)\""});
  ASSERT_TRUE(job.succeeded());
  EXPECT_EQ(job.lines_with("marked on"), std::vector<std::string>{"marked on n2"});
}

TEST(Watchdog, StopsAJobThatHangs) {
  const Outcome job =
      run({.command = {"sleep", "600"}, .with_tutti = false, .limit = std::chrono::seconds(1)});
  EXPECT_TRUE(job.timed_out);
  EXPECT_FALSE(job.succeeded());
  EXPECT_FALSE(job.failed());
}

}  // namespace
}  // namespace tutti::test
