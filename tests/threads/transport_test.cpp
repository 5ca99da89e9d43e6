// The transport, with threads as ranks under ThreadSanitizer, and with ranks that take turns.
#include <gtest/gtest.h>

#include <random>
#include <thread>

#include "tests/threads/node.hpp"

namespace tutti::engine {
namespace {

constexpr Bytes roomy = 8 << 20;
constexpr Bytes cramped = 64 << 10;
constexpr Handling in_chunks{.is_for_shared_memory = true};
using Parcels = std::vector<std::unique_ptr<Parcel>>;

/// In each round every rank sends one message to all others under each of two tags, and takes the second
/// tag's first.
void exchange_as(Node& node, int rank, int ranks, int rounds, Bytes largest) {
  std::vector<int> others;
  for (int other = 0; other < ranks; ++other) {
    if (other != rank) others.push_back(other);
  }
  const auto seed_of = [](int round, int tag, int from) {
    return (std::uint64_t{2} * round + tag) * 7 + from;
  };
  const auto size_of = [&](std::uint64_t seed) {
    return std::mt19937(seed)() % (seed % 3 == 0 ? largest : 200);
  };
  for (int round = 0; round < rounds; ++round) {
    Parcels sends;
    for (const int tag : {0, 1}) {
      const std::uint64_t seed = seed_of(round, tag, rank);
      sends.push_back(
          node.send(rank, others, tag, size_of(seed), seed, {true, round % 2 == 0, round % 3 * Bytes{1000}}));
    }
    for (const int tag : {1, 0}) {
      for (const int from : others) {
        const std::uint64_t seed = seed_of(round, tag, from);
        const auto receive = node.receive(rank, from, tag, size_of(seed), round);
        node.wait(rank, *receive);
        EXPECT_EQ(receive->bytes, pattern(size_of(seed), seed));
      }
    }
    for (const auto& send : sends) node.wait(rank, *send);
  }
}

void exchange(int ranks, Bytes arena_size, int rounds, Bytes largest) {
  Node node(ranks, arena_size);
  std::vector<std::jthread> threads;
  threads.reserve(ranks);
  for (int rank = 0; rank < ranks; ++rank)
    threads.emplace_back(exchange_as, std::ref(node), rank, ranks, rounds, largest);
}

TEST(Threads, PagesOfAQueueAreReusedOnlyAfterTheirReader) { exchange(2, roomy, 1500, 100); }

TEST(Threads, ChunksAreReusedOnlyAfterAllTheirReaders) { exchange(4, roomy, 150, 150'000); }

TEST(Threads, ASmallArenaIsEnough) { exchange(3, cramped, 150, 40'000); }

TEST(InTurn, ASenderRunsAThousandMessagesAheadOfAReceiverThatDoesNothing) {
  Node node(2, roomy);
  for (int seed = 0; seed < 1000; ++seed) ASSERT_EQ(node.send(0, {1}, 0, Bytes{4} * seed, seed)->pending, 0);
  for (int seed = 0; seed < 1000; ++seed) {
    const auto receive = node.receive(1, 0, 0, Bytes{4} * seed);
    node.wait(1, *receive);
    ASSERT_EQ(receive->bytes, pattern(Bytes{4} * seed, seed));
  }
  EXPECT_EQ(Node::messages_through_open_mpi(), 0);
}

TEST(InTurn, ASenderRunsAnyDistanceAheadOfAReceiverThatIsInMpi) {
  Node node(2, cramped);
  for (int seed = 0; seed < 3000; ++seed) node.wait_in_turn(*node.send(0, {1}, 0, seed % 300, seed));
  for (int seed = 0; seed < 3000; ++seed) {
    const auto receive = node.receive(1, 0, 0, seed % 300);
    node.wait(1, *receive);
    ASSERT_EQ(receive->bytes, pattern(seed % 300, seed));
  }
}

TEST(InTurn, ALateRankThatHoldsAllChunksKeepsNobodyElseWaiting) {
  Node node(3, cramped);
  const auto to_late = node.send(0, {1}, 0, 500'000, 1, in_chunks);
  while (node.transport(0).poll()) {
  }
  const auto to_other = node.send(0, {2}, 0, 50'000, 2, in_chunks);
  const auto early = node.receive(2, 0, 0, 50'000);
  node.wait_in_turn(*early);
  EXPECT_EQ(early->bytes, pattern(50'000, 2));
  const auto late = node.receive(1, 0, 0, 500'000);
  node.wait_in_turn(*late);
  EXPECT_EQ(late->bytes, pattern(500'000, 1));
  EXPECT_EQ(Node::messages_through_open_mpi(), 4) << "the pieces of the second message alone";
}

TEST(InTurn, ASendThatIsLeftAloneArrivesAllTheSame) {
  Node node(3, roomy);
  node.transport(0).is_attended = false;
  const auto send = node.send(0, {1, 2}, 0, 5'000'000, 1, in_chunks);
  for (const int rank : {1, 2}) {
    const auto receive = node.receive(rank, 0, 0, 5'000'000, rank);
    node.wait(rank, *receive);
    EXPECT_EQ(receive->bytes, pattern(5'000'000, 1));
  }
  node.wait(0, *send);
}

TEST(InTurn, TheSenderSaysHowMuchComes) {
  for (const Handling& handling : {in_chunks, Handling{true, false, 0, 1}}) {
    for (const auto& [sent, room] :
         {std::pair<Bytes, Bytes>{0, 9}, {8, 300'000}, {200'000, 300'000}, {200'000, 8}, {100, 8}}) {
      for (const int seed : {1, 2}) {
        Node node(2, roomy);
        const auto send = node.send(0, {1}, 0, sent, 1, handling);
        const auto receive = node.receive(1, 0, 0, room, seed);
        node.wait_in_turn(*receive);
        node.wait_in_turn(*send);
        std::vector<std::byte> expected = pattern(sent, 1);
        expected.resize(room);
        EXPECT_EQ(receive->bytes, expected);
        EXPECT_EQ(receive->error, sent > room ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
      }
    }
  }
}

}  // namespace
}  // namespace tutti::engine
