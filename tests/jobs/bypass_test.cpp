// Settings that keep calls from Tutti's rules do not do so in silence.
#include "tests/jobs/programs.hpp"

namespace tutti::test {
namespace {

using Settings = std::map<std::string, std::string>;

class Bypass : public OnTestHosts {
 protected:
  static Outcome run_with(Settings mca, Placement placement = blocks(2, 2)) {
    return run({.placement = std::move(placement), .command = one_call("bcast"), .mca = std::move(mca)});
  }

  static void expect_reported(const std::string& name, const std::string& value) {
    const Outcome lenient = run_with({{name, value}});
    EXPECT_TRUE(lenient.succeeded());
    EXPECT_EQ(lenient.lines_with("tutti: ").size(), 1) << lenient;
    EXPECT_TRUE(lenient.says(name + '=' + value));

    const Outcome strict = run_with({{name, value}, {"coll_tutti_strict", "1"}});
    EXPECT_TRUE(strict.failed());
    EXPECT_EQ(strict.lines_with(name + '=' + value).size(), 1) << strict;
  }

  static void expect_silence(Settings mca, Placement placement = blocks(2, 2)) {
    mca.emplace("coll_tutti_strict", "1");
    const Outcome job = run_with(std::move(mca), std::move(placement));
    EXPECT_TRUE(job.succeeded());
    EXPECT_TRUE(job.never_says("tutti:"));
  }
};

TEST_F(Bypass, AComponentOfHigherPriorityIsNamed) {
  for (const char* name : {"coll_tuned_priority", "coll_han_priority", "coll_libnbc_priority"})
    expect_reported(name, "100");
  expect_reported("coll_tutti_priority", "20");
}

TEST_F(Bypass, AListOfComponentsWithoutTuttiIsNamed) { expect_reported("coll", "basic,tuned,libnbc,self"); }

TEST_F(Bypass, TurningTuttiOffIsSilent) {
  expect_silence({{"coll", "^tutti"}});
  expect_silence({{"coll_tutti_priority", "-1"}});
  expect_silence({{"coll_tutti_priority", "-1"}, {"coll", "basic,libnbc,self"}});
}

TEST_F(Bypass, SettingsThatTakeNothingFromTuttiAreSilent) {
  expect_silence({{"coll", "basic,tutti,libnbc,self"}});
  expect_silence({{"coll_sync_barrier_before", "2"}, {"pml_monitoring_enable", "1"}});
  expect_silence({{"coll_han_priority", "100"}}, one_host(2));  // HAN declines one node
}

TEST_F(Bypass, HansSettingsAreNamedOnce) {
  const Outcome job =
      run_with({{"coll_han_bcast_dynamic_intra_node_module", "1"}, {"coll_han_bcast_segsize", "1024"}});
  EXPECT_TRUE(job.succeeded());
  EXPECT_EQ(job.lines_with("tutti: ").size(), 1) << job;
  EXPECT_TRUE(job.says("do not follow coll_han_bcast_segsize, coll_han_bcast_dynamic_intra_node_module"));
}

}  // namespace
}  // namespace tutti::test
