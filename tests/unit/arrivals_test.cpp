// Who gets the blame for waiting, from logs that the test writes.
#include "observe/arrivals.hpp"

#include <gtest/gtest.h>

#include <functional>

#include "engine/support.hpp"

namespace tutti::observe {
namespace {

/// Three ranks make calls that take 10 ns once all are there. Returns rank 0's figures.
Lateness blame_of(int calls, const std::function<std::int64_t(int rank, int call)>& delay) {
  constexpr int ranks = 3;
  constexpr std::int64_t skew = 1'000'000;
  std::vector logs(ranks, ArrivalLog(256));
  std::int64_t now = 0;
  for (int call = 0; call < calls; ++call) {
    const std::int64_t end = now + std::max({delay(0, call), delay(1, call), delay(2, call)}) + 10;
    for (int rank = 0; rank < ranks; ++rank) {
      const std::int64_t arrival = now + delay(rank, call);
      const std::int64_t offset = rank * skew;
      logs[rank].add({engine::scramble(1, call), nullptr, now - offset, arrival - offset, end - offset,
                      end - arrival, ranks, false});
    }
    now = end;
  }
  Arrivals all;
  for (int rank = 0; rank < ranks; ++rank) all.add(logs[rank].summary(rank, rank * skew));
  return logs[0].blame(all, 0).at(nullptr);
}

TEST(Arrivals, TheLastRankGetsTheBlameCallByCall) {
  const Lateness lateness =
      blame_of(100, [](int rank, int call) { return rank == 1 + call % 2 ? 30 * rank : 0; });
  EXPECT_EQ(lateness.by_last_rank, (std::map<std::uint32_t, double>{{1, 50 * 30}, {2, 50 * 60}}));
  EXPECT_EQ(lateness.inside, 50 * 30 + 50 * 60 + 100 * 10);
}

TEST(Arrivals, AFullLogKeepsARareLongWaitAndTheSharesOfTheRest) {
  const Lateness lateness = blame_of(50'000, [](int rank, int call) {
    return rank == 1 ? 10 : rank == 2 && call == 777 ? 1'000'000 : 0;
  });
  EXPECT_EQ(lateness.by_last_rank.at(2), 1'000'000);
  EXPECT_NEAR(lateness.by_last_rank.at(1), 500'000, 100'000);
}

TEST(Arrivals, ARankThatHasLeftWaitedOnlyForTheSource) {
  std::vector logs(3, ArrivalLog());
  logs[0].add({1, nullptr, 0, 100, 101, 1, 3, true});
  logs[1].add({1, nullptr, 0, 0, 105, 105, 3, false});
  logs[2].add({1, nullptr, 0, 900, 901, 1, 3, false});
  Arrivals all;
  for (int rank = 0; rank < 3; ++rank) all.add(logs[rank].summary(rank, 0));
  EXPECT_TRUE(logs[0].blame(all, 0).at(nullptr).by_last_rank.empty());
  EXPECT_EQ(logs[1].blame(all, 0).at(nullptr).by_last_rank, (std::map<std::uint32_t, double>{{0, 100}}));
}

}  // namespace
}  // namespace tutti::observe
