#include "tests/support/job.hpp"

namespace tutti::test {
namespace {

class RuleCommands : public testing::Test {
 protected:
  Outcome tutti(std::string_view arguments, std::string_view rules) const {
    return run_shell(quote(built("tutti")) + ' ' + std::string(arguments) + ' ' +
                     quote(folder.write("a b.rules", rules)));
  }
  Folder folder;
};

TEST_F(RuleCommands, CheckFailsOnErrorsAndStrictlyOnWarnings) {
  EXPECT_TRUE(tutti("check", "bcast -> chain").says("a b.rules: native format, 1 rule"));
  EXPECT_EQ(tutti("check", "bcast -> chian").status, 1);
  EXPECT_EQ(tutti("check", "bcast -> chain\nbcast -> chain").status, 0);
  EXPECT_EQ(tutti("check --strict", "bcast -> chain\nbcast -> chain").status, 1);
  EXPECT_EQ(tutti("check --format yaml", "").status, 2);
  const Outcome two = tutti("check " + quote(folder.path("none")), "1 7 1 2 1 0 6 0 0");
  EXPECT_EQ(two.status, 1);
  EXPECT_TRUE(two.says("classic format, 1 rule"));
}

TEST_F(RuleCommands, ConvertWritesOnlyRulesToStdout) {
  EXPECT_TRUE(tutti("convert --format libnbc", "1 2 1 2 1 0 1 0 0")
                  .out.starts_with("iallreduce  ranks=2..  -> ring"));
  const Outcome classic = tutti("convert --to classic", "barrier ranks=4.. -> bruck");
  EXPECT_EQ(classic.out,
            "1                        # collectives\n\n"
            "6                        # barrier\n"
            "2                        # communicator sizes\n"
            "2                        # ranks, and more\n"
            "1                        # rules\n"
            "0 0 0 0                  # defaults\n"
            "4                        # ranks, and more\n"
            "1                        # rules\n"
            "0 4 0 0                  # bruck\n");
  EXPECT_EQ(tutti("convert", "bcast -> chian").out, "");
  EXPECT_EQ(tutti("convert >/dev/full", "bcast -> chain").status, 1);
}

TEST_F(RuleCommands, ConvertSaysWhatTheTargetCannotExpress) {
  const std::string rules =
      "bcast nodes=1 -> shm\nbcast nodes=4 -> knomial radix=3\nireduce -> binomial\nreduce level=inter -> "
      "binomial\n"
      "allreduce -> ring segment=3K\nallgather bytes=..64 -> ring\n";
  EXPECT_TRUE(tutti("convert --to classic", rules).says("give the ranks per node with --ppn"));
  const Outcome outcome = tutti("convert --to classic --ppn 4", rules);
  EXPECT_TRUE(outcome.succeeded());
  for (const char* loss :
       {":1: warning: stock has no shm", "blocking calls only",
        ":2: warning: written for communicators that fill", "coll_tuned_bcast_algorithm_knomial_radix=3",
        ":3: warning: left out", ":4: warning: left out", "cannot take segment=3072", "non-commutative",
        "exact only up to 256 ranks"}) {
    EXPECT_TRUE(outcome.says(loss));
  }
  EXPECT_EQ(tutti("convert --to classic --ppn 4 --strict", rules).status, 1);
  const Outcome exact = tutti("convert --to json --strict", "barrier mode=blocking nodes=1 -> bruck");
  EXPECT_TRUE(exact.succeeded());
  EXPECT_TRUE(exact.says("single-node"));
}

}  // namespace
}  // namespace tutti::test
