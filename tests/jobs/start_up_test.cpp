// What ranks learn at start-up. Those that would choose differently stop the job before they can hang it.
#include <sched.h>

#include <format>

#include "tests/jobs/programs.hpp"

namespace tutti::test {
namespace {

/// Each host has a /dev/shm of its own, so this path stands for a file on a local disk.
const std::string local_file = "/dev/shm/site.rules";

const std::map<std::string, std::string> direct_modex{{"pmix_base_async_modex", "1"},
                                                      {"pmix_base_collect_data", "0"}};

/// On a busy machine, about one job in a hundred that starts with `direct_modex` fails in Open MPI 4.1's own
/// start-up, also without Tutti. Such a job says nothing about Tutti, and is run again.
Outcome run_past_open_mpis_race(const Job& job) {
  if (!job.mca.contains("pmix_base_async_modex")) return run(job);
  for (int attempt = 1;; ++attempt) {
    Outcome outcome = run(job);
    if (attempt == 4 || outcome.lines_with("PML add procs failed").empty()) return outcome;
  }
}

/// See tests/doubles/surroundings.c.
std::string surrounded_by(const std::string& variable) {
  return std::format("export LD_PRELOAD={} {}", quote(built("tests/doubles/.libs/surroundings.so")),
                     variable);
}

class StartUp : public OnTestHosts {
 protected:
  static Outcome run_with_files(const std::string& on_first_host, const std::string& on_second_host) {
    Job job{.placement = blocks(2, 2),
            .command = one_call("allreduce"),
            .mca = {{"coll_tuned_dynamic_rules_filename", local_file}}};
    const auto save = [](const std::string& rules) {
      return quote("echo " + quote(rules) + " >" + local_file);
    };
    job.before = "on n1 " + save(on_first_host);
    if (!on_second_host.empty()) job.before += "; on n2 " + save(on_second_host);
    return run(job);
  }

  static void expect_one_message(const Outcome& job, const std::string& cause, const std::string& ranks) {
    EXPECT_TRUE(job.failed());
    EXPECT_EQ(job.lines_with("tutti: stopping the job").size(), 1) << job;
    EXPECT_TRUE(job.says(cause));
    EXPECT_TRUE(job.says(ranks));
  }
};

TEST_F(StartUp, EqualFilesOnAllHostsRun) {
  EXPECT_TRUE(run_with_files("allreduce -> ring", "allreduce -> ring").succeeded());
}

TEST_F(StartUp, TheFileDiffersOnOneHost) {
  expect_one_message(run_with_files("allreduce -> ring", "allreduce -> recursive_doubling"), local_file,
                     "ranks 2-3");
}

TEST_F(StartUp, TheFileIsMissingOnOneHost) {
  expect_one_message(run_with_files("allreduce -> ring", ""), "missing", "ranks 2-3");
}

TEST_F(StartUp, SettingsDifferOnOneRank) {
  for (const auto& [name, value] : {std::pair{"coll_tutti_rules", "'allreduce -> ring'"},
                                    {"coll_tutti_priority", "0"},
                                    {"coll_tuned_allreduce_algorithm", "4"}}) {
    expect_one_message(
        run({.placement = blocks(2, 2),
             .command = one_call("allreduce"),
             .in_each_rank =
                 std::string("[ $OMPI_COMM_WORLD_RANK != 2 ] || export OMPI_MCA_") + name + '=' + value}),
        name, "rank 2");
  }
}

TEST_F(StartUp, TheComponentIsMissingOnOneHost) {
  for (const auto& mca : {{}, direct_modex}) {
    for (const Placement& placement : {Placement{1, 1, 2, 2}, Placement{2, 2, 1, 1}, Placement{1, 2, 3, 3}}) {
      const std::string not_on_n2 = "[ $(hostname) = n2 ] || set -- " + quote(built("tutti")) + " run \"$@\"";
      expect_one_message(run_past_open_mpis_race({.placement = placement,
                                                  .command = one_call("allreduce"),
                                                  .mca = mca,
                                                  .with_tutti = false,
                                                  .in_each_rank = not_on_n2}),
                         "the component is missing",
                         placement[3] == 3   ? "on rank 1,"
                         : placement[0] == 1 ? "on ranks 2-3,"
                                             : "on ranks 0-1,");
    }
  }
}

TEST_F(StartUp, ARankAsksPmixOnlyAboutItsNodeAndThreeOthers) {
  const Placement round_robin{1, 2, 3, 4, 5, 6, 1, 2, 3, 4, 5, 6};
  for (auto mca : {{}, direct_modex}) {
    mca.insert(traced);
    const Outcome job = run_past_open_mpis_race({.placement = round_robin,
                                                 .command = one_call("allreduce"),
                                                 .mca = mca,
                                                 .in_each_rank = surrounded_by("COUNT_PMIX=1")});
    EXPECT_TRUE(job.succeeded());
    EXPECT_TRUE(job.says("nodes=6 ppn=2 ranks=12"));
    const std::vector<std::string> counts = job.lines_with("PMIx requests");
    EXPECT_EQ(counts.size(), round_robin.size()) << job;
    // For each card, a look in the process's own cache and perhaps a request to the server.
    for (const std::string& count : counts) EXPECT_LE(std::stoi(count), 2 * (1 + 3)) << job;
  }
}

TEST_F(StartUp, AnObstacleOnAnyRankMakesAllStepAside) {
  if (is_sanitized || !run_shell(ompi_info() + " --parsable").says("mca:pml:ucx:"))
    GTEST_SKIP() << "needs pml/ucx, and a preloaded stand-in";
  for (const int rank : {0, 3, 5}) {
    Job job{.placement = blocks(3, 2), .command = one_call("allreduce"), .mca = direct_modex};
    // Without rules of its own, the job hears of it because it was started through `tutti run`.
    job.mca.emplace("pml", "ob1,ucx");
    job.in_each_rank =
        std::format("export UCX_TLS=self; [ $OMPI_COMM_WORLD_RANK != {} ] || export HAS_GPU=1 LD_PRELOAD={}",
                    rank, quote(built("tests/doubles/.libs/libhsa-runtime64.so")));
    const Outcome outcome = run_past_open_mpis_race(job);
    EXPECT_TRUE(outcome.succeeded());
    EXPECT_EQ(outcome.lines_with("the rules do not apply").size(), 1) << outcome;
    EXPECT_TRUE(outcome.says("can reach a GPU"));
  }
}

TEST_F(StartUp, WithoutAFenceARankMayComeLate) {
  Job job{.placement = blocks(2, 1),
          .command = one_call("allreduce"),
          .mca = direct_modex,
          .in_each_rank = "[ $OMPI_COMM_WORLD_RANK = 0 ] || sleep 7"};
  job.mca.emplace("async_mpi_init", "1");
  EXPECT_TRUE(run_past_open_mpis_race(job).succeeded());
}

TEST_F(StartUp, APmixTimeOutOnOneRankIsReported) {
  expect_one_message(
      run({.placement = {1, 2, 2},
           .command = one_call("allreduce"),
           .in_each_rank = "[ $OMPI_COMM_WORLD_RANK != 1 ] || " + surrounded_by("PMIX_TIMES_OUT=2")}),
      "PMIx did not give rank 1", "of rank 2");
}

TEST_F(StartUp, RanksMayReadEachOtherUnderYama) {
  const Folder folder;
  const Outcome job = run({.command = one_call("bcast", "blocking", 100'000),
                           .mca = {{"btl", "self,tcp"}, with_rules("bcast -> shm single_copy=1K")},
                           .in_each_rank = surrounded_by("YAMA=" + quote(folder.path()))});
  EXPECT_TRUE(job.succeeded());
  EXPECT_TRUE(job.says("Yama allowed a read"));
  EXPECT_TRUE(job.never_says("Yama refused"));
}

class Crowding : public OnTestHosts {
 protected:
  void SetUp() override {
    OnTestHosts::SetUp();
    cpu_set_t allowed;
    ASSERT_EQ(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
      if (CPU_ISSET(cpu, &allowed)) cpus_.push_back(cpu);
    }
    if (cpus_.size() < 2) GTEST_SKIP() << "needs two processors";
  }

  /// Of two ranks, bound to the given ones of this machine's processors, in a control group with that quota.
  std::size_t ranks_that_yield(int first, int second, const std::string& quota) const {
    const Outcome job =
        run({.command = one_call("allreduce"),
             .mca = {traced, {"mpi_yield_when_idle", "0"}},
             .before = std::format(
                 "mount -t tmpfs tmpfs /sys/fs/cgroup; echo {} 100000 >/sys/fs/cgroup/cpu.max", quota),
             .in_each_rank = std::format("set -- taskset -c $((OMPI_COMM_WORLD_RANK == 0 ? {} : {})) \"$@\"",
                                         cpus_[first], cpus_[second])});
    EXPECT_TRUE(job.succeeded());
    return job.lines_with("so it yields when it waits").size();
  }

 private:
  std::vector<int> cpus_;
};

TEST_F(Crowding, CountsAffinityAndQuotas) {
  EXPECT_EQ(ranks_that_yield(0, 1, "max"), 0);
  EXPECT_EQ(ranks_that_yield(0, 1, "200000"), 0);
  EXPECT_EQ(ranks_that_yield(1, 1, "max"), 2);
  EXPECT_EQ(ranks_that_yield(0, 1, "100000"), 2);
}

}  // namespace
}  // namespace tutti::test
