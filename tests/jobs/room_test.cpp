// A receiver names more room than is sent.
#include "tests/jobs/programs.hpp"
#include "tests/jobs/small_layouts.hpp"

namespace tutti::test {
namespace {

class MoreRoom : public OnSmallLayouts {
 protected:
  static Outcome run_tests(const std::string& filter, bool with_tutti = true) {
    return run({.placement = GetParam(), .command = suite("More*." + filter), .with_tutti = with_tutti});
  }
};

/// Shows that the tests ask no more of Tutti than stock gives.
TEST_P(MoreRoom, OnStock) {
  if (open_mpi_major_version() != 4) GTEST_SKIP() << "Open MPI 4.1 is the model";
  EXPECT_TRUE(run_tests("*", false).succeeded());
}

TEST_P(MoreRoom, ForShortBlocks) { EXPECT_TRUE(run_tests("ForShortBlocks/*").succeeded()); }

TEST_P(MoreRoom, ForLongBlocks) { EXPECT_TRUE(run_tests("ForLongBlocks/*").succeeded()); }

TEST_P(MoreRoom, WithHoles) { EXPECT_TRUE(run_tests("WithHoles/*").succeeded()); }

TEST_P(MoreRoom, WhereNothingIsSent) { EXPECT_TRUE(run_tests("WhereNothingIsSent/*").succeeded()); }

TEST_P(MoreRoom, ThanEachRankGathers) { EXPECT_TRUE(run_tests("RoomThanEach*").succeeded()); }

INSTANTIATE_TEST_SUITE_P(On, MoreRoom, OnSmallLayouts::layouts(), OnSmallLayouts::name);

}  // namespace
}  // namespace tutti::test
