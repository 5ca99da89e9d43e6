// Ranks that would choose differently stop the job before they can hang it.
#include "tests/jobs/programs.hpp"

namespace tutti::test {
namespace {

/// Each host has a /dev/shm of its own, so this path stands for a file on a local disk.
const std::string local_file = "/dev/shm/site.rules";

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
  for (const Placement& placement : {Placement{1, 1, 2, 2}, Placement{2, 2, 1, 1}}) {
    const std::string only_on_n1 = "[ $(hostname) != n1 ] || set -- " + quote(built("tutti")) + " run \"$@\"";
    expect_one_message(run({.placement = placement,
                            .command = one_call("allreduce"),
                            .with_tutti = false,
                            .in_each_rank = only_on_n1}),
                       "the component is missing", placement[0] == 1 ? "ranks 2-3" : "ranks 0-1");
  }
}

}  // namespace
}  // namespace tutti::test
