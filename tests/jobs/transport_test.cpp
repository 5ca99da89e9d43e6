// When on-node messages leave Open MPI's point-to-point layer, and when they stay in it.
#include "tests/jobs/programs.hpp"

namespace tutti::test {
namespace {

const auto linear_bcast = with_rules("bcast -> linear");
const std::pair<std::string, std::string> without_arena{"coll_tutti_shared_memory", "0"};

/// What Open MPI sends in a bcast.
std::vector<std::string> messages_of_a_call(std::map<std::string, std::string> mca) {
  mca.insert(linear_bcast);
  const Outcome job = run({.command = {built("sent_messages"), "blocking", "bcast", "1024"}, .mca = mca});
  EXPECT_TRUE(job.succeeded());
  return job.lines_with(" sent");
}

TEST(Transport, CarriesStocksAlgorithmsThroughSharedMemory) {
  EXPECT_EQ(messages_of_a_call({}), std::vector<std::string>{"bcast ranks=2 bytes=1024 sent"});
  EXPECT_EQ(messages_of_a_call({without_arena}),
            std::vector<std::string>{"bcast ranks=2 bytes=1024 sent 0>1x1"});
}

TEST(Transport, HidesNothingFromOpenMpisMonitoring) {
  const Outcome outcome = run({.command = one_call("bcast"), .mca = {linear_bcast}, .counts_messages = true});
  EXPECT_TRUE(outcome.succeeded());
  EXPECT_EQ(outcome.traffic, (Traffic{{{0, 1}, {1, 1024}}}));
}

TEST(Transport, TreatsSizesThatDisagreeAsOpenMpiDoes) {
  for (const auto& mca : {std::map{linear_bcast}, {linear_bcast, without_arena}, {}})
    EXPECT_TRUE(run({.command = suite("Faults.Blocks*"), .mca = mca}).succeeded());
}

TEST(Transport, NeedsLittleSharedMemoryForARightResult) {
  EXPECT_TRUE(run({.placement = one_host(3),
                   .command = suite("Requests.*"),
                   .mca = {with_rules("* -> linear"), {"coll_tutti_shared_memory", "64K"}}})
                  .succeeded());
}

TEST(Transport, IgnoresASettingOfEarlierReleases) {
  const Outcome job = run({.command = one_call("bcast"), .mca = {{"coll_tutti_mailboxes_after", "-1"}}});
  EXPECT_TRUE(job.succeeded());
  EXPECT_EQ(job.out + job.err, "");
}

}  // namespace
}  // namespace tutti::test
