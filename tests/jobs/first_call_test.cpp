// A communicator's first call, and calls with sizes that were never seen before.
#include "tests/jobs/programs.hpp"
#include "tests/jobs/small_layouts.hpp"

namespace tutti::test {
namespace {

class FirstCalls : public OnSmallLayouts {
 protected:
  static void expect_senders_to_run_ahead(bool with_tutti) {
    Job job{.placement = GetParam(), .command = suite("Senders/RunAhead.*"), .with_tutti = with_tutti};
    ASSERT_TRUE(run(job).succeeded());
    // Stock's algorithms in which no sender hears from a receiver.
    for (const auto& [bcast, gather, reduce, scatter] :
         {std::array{"basic_linear", "basic_linear", "linear", "basic_linear"},
          {"binomial", "binomial", "binomial", "binomial"},
          {"pipeline", "binomial", "pipeline", "linear_nb"}}) {
      job.mca = {{"coll_tuned_use_dynamic_rules", "1"},
                 {"coll_tuned_bcast_algorithm", bcast},
                 {"coll_tuned_gather_algorithm", gather},
                 {"coll_tuned_reduce_algorithm", reduce},
                 {"coll_tuned_scatter_algorithm", scatter}};
      ASSERT_TRUE(run(job).succeeded());
    }
  }
};

TEST_P(FirstCalls, SendersRunAheadOnStock) {
  if (open_mpi_major_version() != 4) GTEST_SKIP() << "Open MPI 4.1 is the model";
  expect_senders_to_run_ahead(false);
}

TEST_P(FirstCalls, SendersRunAhead) { expect_senders_to_run_ahead(true); }

TEST_P(FirstCalls, NewSizesAllocateNothing) {
  EXPECT_TRUE(run({.placement = GetParam(),
                   .command = suite("AllocationProbe.*:CallsWith/NewSizes.*"),
                   .limit = std::chrono::minutes(10)})
                  .succeeded());
}

INSTANTIATE_TEST_SUITE_P(On, FirstCalls, OnSmallLayouts::layouts(), OnSmallLayouts::name);

}  // namespace
}  // namespace tutti::test
