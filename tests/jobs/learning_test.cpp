// `auto` and coll_tutti_reproducible in real jobs. Which candidate wins depends on the machine, and no test
// does.
#include <format>

#include "observe/file.hpp"
#include "tests/jobs/programs.hpp"

namespace tutti::test {
namespace {

using Auto = OnTestHosts;

TEST_F(Auto, ShowsWhatItTriesAndHandsItsChoicesOn) {
  const Folder folder;
  const std::string learned = folder.path("learned.rules");
  Job job{.placement = {1, 1, 2, 3},
          .command = suite("Learning.NeverChangesASum"),
          .mca = {traced, {"coll_tutti_learned", learned}, {"coll_tutti_profile", folder.path("job.json")}}};
  const std::string calls = "allreduce mode=blocking nodes=3 ppn=2 ranks=4 bytes=16K..32767";
  const Outcome first = run(job);
  ASSERT_TRUE(first.succeeded());
  EXPECT_EQ(first.lines_with("auto: " + calls + " tries han").size(), 1) << first;
  EXPECT_TRUE(first.says("from an earlier communicator"));
  const profile::Profile profile = profile::load(folder.path("job.json"));
  EXPECT_TRUE(profile.choices.contains(calls));
  EXPECT_GT(
      std::ranges::count_if(profile.rows, [](const auto& row) { return row.first.least_bytes == 16 << 10; }),
      2);

  const Outcome checked = run_shell(std::format("{} check {}", quote(built("tutti")), quote(learned)));
  EXPECT_TRUE(checked.succeeded());
  EXPECT_TRUE(checked.never_says("warning"));

  // The next job has nothing to try, and the file keeps what it had.
  job.mca["coll_tutti_rules_filename"] = learned;
  const Outcome second = run(job);
  EXPECT_TRUE(second.succeeded());
  EXPECT_TRUE(second.never_says("auto: allreduce"));
  EXPECT_TRUE(second.says(learned + ":"));
  EXPECT_TRUE(read_file(learned).contains("bytes=16K..32767"));
}

TEST_F(Auto, SwitchesInStepWhereCallsDoNotWait) {
  const Outcome job =
      run({.placement = blocks(4, 1), .command = suite("Learning.Keeps*:Learning.Serves*"), .mca = {traced}});
  EXPECT_TRUE(job.succeeded());
  for (const char* calls : {"allreduce mode=persistent", "allgather mode=nonblocking", "bcast mode=blocking"})
    EXPECT_TRUE(job.says(std::format("auto: {}", calls)));
}

TEST_F(Auto, LeavesAUsersRuleAlone) {
  const Outcome job = run({.placement = blocks(3, 1),
                           .command = suite("Learning.NeverChangesASum"),
                           .mca = {traced, with_rules("allreduce -> ring")}});
  EXPECT_TRUE(job.succeeded());
  EXPECT_TRUE(job.never_says("auto: allreduce"));
}

class Reproducibility : public OnTestHosts, public testing::WithParamInterface<Placement> {};

TEST_P(Reproducibility, HoldsWhateverThePlacementAndTheRules) {
  const Outcome job = run({.placement = GetParam(),
                           .command = suite("Reproducible.*"),
                           .mca = {traced,
                                   {"coll_tutti_reproducible", "1"},
                                   with_rules("* mode=nonblocking -> ring; * mode=persistent -> stock")}});
  EXPECT_TRUE(job.succeeded());
  EXPECT_TRUE(job.says("passed over ring"));
}

INSTANTIATE_TEST_SUITE_P(On, Reproducibility,
                         testing::Values(one_host(6), blocks(3, 2), blocks(2, 3),
                                         Placement{1, 2, 3, 1, 2, 1}));

}  // namespace
}  // namespace tutti::test
