// `tutti doctor` names each problem with its fix.
#include "tests/jobs/programs.hpp"

namespace tutti::test {
namespace {

Job doctor_with(std::map<std::string, std::string> mca, int ranks = 2) {
  return {.placement = one_host(ranks),
          .command = {built("tutti"), "doctor"},
          .mca = std::move(mca),
          .with_tutti = false};
}

void expect_problem(const Job& job, const std::string& finding, const std::string& fix) {
  const Outcome outcome = run(job);
  EXPECT_TRUE(outcome.failed());
  EXPECT_TRUE(outcome.out.contains(finding) && outcome.out.contains("To fix       " + fix)) << outcome;
}

TEST(Doctor, RunsAlone) {
  const Outcome outcome = run_shell("OMPI_MCA_btl=self OMPI_MCA_coll_tutti_rules='bcast -> chain' " +
                                    quote(built("tutti")) + " doctor");
  EXPECT_TRUE(outcome.succeeded());
  for (const char* line : {"Open MPI       Open MPI v", "Fit            yes", "Serving        yes",
                           ", then the defaults", "0 problems"})
    EXPECT_TRUE(outcome.says(line));
}

TEST(Doctor, TriesSharedMemoryAndSingleCopy) {
  const Outcome outcome = run(doctor_with({}));
  EXPECT_TRUE(outcome.says("Shared memory  works"));
  EXPECT_TRUE(outcome.says("Single copy    works"));
}

TEST(Doctor, NamesWhatKeepsTuttiFromServing) {
  expect_problem(doctor_with({{"coll_tuned_priority", "100"}}), "coll_tuned_priority=100 outranks",
                 "raise coll_tutti_priority");
  expect_problem(doctor_with({{"coll", "^tutti"}}), "not loaded", "add tutti to the MCA parameter coll");
  expect_problem(doctor_with({with_rules("bcast -> chian")}), "did you mean 'chain'?", "correct that");
  Job job = doctor_with({});
  job.in_each_rank =
      "export OTHER_BUILD=patch LD_PRELOAD=" + quote(built("tests/doubles/.libs/other_build.so"));
  if (!is_sanitized) expect_problem(job, "no: built for Open MPI", "build Tutti again");
}

TEST(Doctor, NamesTheRanksThatHaveAProblem) {
  Job job = doctor_with({}, 3);
  job.in_each_rank = "[ $OMPI_COMM_WORLD_RANK != 1 ] || export OMPI_MCA_coll_tutti_shared_memory=0";
  expect_problem(job, "rank 1: none: coll_tutti_shared_memory is 0", "check coll_tutti_shared_memory");
}

}  // namespace
}  // namespace tutti::test
