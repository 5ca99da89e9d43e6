// A machine that withholds something slows a job down or ends it, and never hangs or misleads it.
#include <mpi.h>

#include <format>

#include "tests/jobs/programs.hpp"

namespace tutti::test {
namespace {

constexpr const char* every_call = "Data.EachKindOfCall:Requests.Persistent*";
constexpr const char* as_messages = "as messages: ";

/// Open MPI's own transport does not survive a refused process_vm_readv.
const std::map<std::string, std::string> single_copy_by_tutti_only{
    traced,
    with_rules("* -> shm single_copy=1K"),
    {"btl_vader_single_copy_mechanism", "none"},
    {"smsc", "^cma"}};

using FaultsOnHosts = OnTestHosts;

TEST_F(FaultsOnHosts, ATinyFullOrReadOnlyDevShmChangesNothing) {
  for (const char* damage : {"mount -t tmpfs -o size=1m tmpfs /dev/shm",
                             "mount -t tmpfs -o size=4k tmpfs /dev/shm && fallocate -l 4k /dev/shm/filler",
                             "mount -t tmpfs -o ro tmpfs /dev/shm"}) {
    const Outcome job = run({.placement = blocks(2, 2),
                             .command = suite("Data.EachKindOfCall"),
                             .mca = {traced, {"btl", "self,tcp"}},
                             .before = "on n1 " + quote(damage)});
    EXPECT_TRUE(job.succeeded());
    EXPECT_TRUE(job.says("-> han"));
    EXPECT_TRUE(job.never_says(as_messages));
  }
}

TEST_F(FaultsOnHosts, OneHostAllowsNoSharedMemory) {
  const std::string limit = "echo 4096 >/proc/sys/kernel/shmmax";
  if (run_shell(quote(source_file("tests/cluster.sh")) + " 1 on n1 " + quote(limit)).status != 0) {
    GTEST_SKIP() << "this kernel lets only root set kernel.shmmax in a namespace";
  }
  for (const char* host : {"n1", "n2"}) {
    const Outcome job = run({.placement = {1, 2, 1, 2, 2},
                             .command = suite(every_call),
                             .mca = {traced},
                             .before = std::format("on {} {}", host, quote(limit))});
    EXPECT_TRUE(job.succeeded());
    EXPECT_TRUE(job.says(as_messages));
    EXPECT_TRUE(job.says("shmget"));
  }
}

TEST(Faults, OneRankIsRefusedSharedMemory) {
  for (const char* call : {"shmget", "shmat"}) {
    for (const int rank : {0, 2}) {
      const Outcome job =
          run({.placement = one_host(3),
               .command = suite(every_call),
               .mca = {traced},
               .in_each_rank =
                   std::format("[ $OMPI_COMM_WORLD_RANK != {} ] || set -- \"$@\" --refuse={}", rank, call)});
      EXPECT_TRUE(job.succeeded());
      EXPECT_TRUE(job.says(as_messages));
      EXPECT_TRUE(job.says(call));
    }
  }
}

TEST(Faults, TheArenaIsUsedUp) {
  const Outcome job = run({.placement = one_host(3),
                           .command = suite("Requests.*"),
                           .mca = {traced, {"coll_tutti_shared_memory", "256K"}}});
  EXPECT_TRUE(job.succeeded());
  EXPECT_TRUE(job.says(as_messages));
}

TEST(Faults, SingleCopyIsRefused) {
  for (const auto& command :
       {suite("Data.EachKindOfCall", {"--refuse=process_vm_readv"}),
        suite("Faults.SingleCopyIsRefusedMidway"), suite("Faults.ARankIsNotDumpable")}) {
    const Outcome job = run({.placement = one_host(3), .command = command, .mca = single_copy_by_tutti_only});
    EXPECT_TRUE(job.succeeded());
    EXPECT_TRUE(job.says("process_vm_readv"));
  }
}

TEST_F(FaultsOnHosts, AKilledRankEndsTheJobAndLeavesNothingBehind) {
  // The other ranks may take a moment to go after mpirun has.
  const std::string leftovers = quote(
      "for try in $(seq 100); do left=$(ls -A /dev/shm; sed 1d /proc/sysvipc/shm); "
      "[ -n \"$left\" ] || break; sleep 0.1; done; echo \"left behind: [$left]\"");
  const Outcome job = run({.placement = {1, 2, 2, 2},
                           .command = suite("Faults.ARankIsKilled*"),
                           .mca = {with_rules("scan -> linear"), {"btl", "self,tcp"}},
                           .after = "on n2 " + leftovers});
  EXPECT_TRUE(job.failed());
  EXPECT_TRUE(job.says("dying inside a collective"));
  EXPECT_TRUE(job.says("left behind: []"));
}

TEST(SharedMemory, IsPrivateAndWithinItsLimitWhateverTheRanks) {
  for (const int ranks : {2, 12}) {
    const Outcome job = run({.placement = one_host(ranks),
                             .command = suite("Faults.ShowSharedMemory"),
                             .mca = {{"coll_tutti_shared_memory", "3M"}}});
    EXPECT_TRUE(job.succeeded());
    // Key 0 cannot be looked up, and 1000 marks the segment for removal.
    EXPECT_EQ(job.lines_with("segment "),
              std::vector<std::string>(ranks, "segment key=0 permissions=1600 size=3145728"));
  }
}

TEST(SharedMemory, LeavesRoomUnderALimitOnAddressSpace) {
  if (is_sanitized) GTEST_SKIP() << "AddressSanitizer maps terabytes";
  const Outcome job = run({.placement = one_host(48),
                           .command = suite("Faults.FourHundredMebibytes*"),
                           // As in Open MPI 4.1. With its own default, 5.0 alone leaves too little.
                           .mca = {traced, {"btl_sm_segment_size", "4194304"}},
                           .in_each_rank = "ulimit -v 1048576"});
  EXPECT_TRUE(job.succeeded());
  EXPECT_TRUE(job.never_says(as_messages));
}

TEST(SharedMemory, IsBoundedForTheNode) {
  if (is_sanitized) GTEST_SKIP() << "AddressSanitizer maps terabytes";
  EXPECT_TRUE(run({.placement = one_host(6),
                   .command = suite("Faults.LessThanFiveGibibytes*"),
                   .mca = {{"coll_tutti_shared_memory", "1G"}}})
                  .succeeded());
}

TEST(SharedMemory, TwoJobsOnOneNodeNeverMeet) {
  Job other{.placement = one_host(3), .command = suite("Soak.*", {"--seed=2", "--soak-calls=600"})};
  Job job = other;
  job.command = suite("Soak.*", {"--seed=3", "--soak-calls=600"});
  const Folder folder;
  job.before = std::format("TMPDIR={} {} & other=$!", quote(folder.path()), mpirun_line(other));
  job.after = "wait $other || exit";
  const Outcome both = run(job);
  EXPECT_TRUE(both.succeeded());
  EXPECT_EQ(both.lines_with("0 failed").size(), 2) << both;
}

TEST(Errors, ReachTheRightHandlerAndLeaveNothingBehind) {
  // glibc then overwrites what is freed, so that a later use shows.
  EXPECT_TRUE(run({.command = suite("Errors.*"), .in_each_rank = "export MALLOC_PERTURB_=165"}).succeeded());
}

TEST(Tags, OfPersistentRequestsNeverRunOut) { EXPECT_TRUE(run({.command = suite("FewTags.*")}).succeeded()); }

TEST(Operands, OfOpenMpisReductionsNeverOverlapTheResult) {
  EXPECT_TRUE(run({.placement = one_host(3), .command = suite("Operands.*")}).succeeded());
}

TEST(Sessions, ALaterOneRaisesTheThreadLevel) {
  if (open_mpi_major_version() < 5) GTEST_SKIP() << "sessions need Open MPI 5";
  EXPECT_TRUE(run({.command = suite("Sessions.*", {"--session"})}).succeeded());
}

class OutOfMemory : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (is_sanitized) GTEST_SKIP() << "AddressSanitizer ends a process whose allocation fails";
  }

  static Outcome run_with(const char* handler) {
    Outcome job = run({.command = suite(std::format("Faults/OutOfMemory.{}/{}", handler, GetParam())),
                       .mca = {with_rules("allreduce -> recursive_doubling")}});
    EXPECT_TRUE(job.never_says("bad_alloc"));
    EXPECT_TRUE(job.never_says("FAILED"));
    return job;
  }
};

TEST_P(OutOfMemory, EndsTheJob) {
  const Outcome job = run_with("WithTheDefaultHandler");
  EXPECT_TRUE(job.failed());
  EXPECT_EQ(job.status, MPI_ERR_NO_MEM) << job;
}

TEST_P(OutOfMemory, ReachesTheCommunicatorsHandler) {
  EXPECT_TRUE(run_with("WithOwnHandler").says("own handler got MPI_ERR_NO_MEM"));
}

INSTANTIATE_TEST_SUITE_P(In, OutOfMemory, testing::Values("blocking", "nonblocking", "persistent"),
                         [](const auto& tested) { return tested.param; });

}  // namespace
}  // namespace tutti::test
