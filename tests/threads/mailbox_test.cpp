// Messages through shared memory.
#include <bit>

#include "tests/threads/node.hpp"

namespace tutti::engine {
namespace {

using Data = std::vector<std::byte>;

constexpr const char* flat = "* -> linear";

TEST(Mailboxes, LettersAreReusedOnlyAfterTheirReader) { EXPECT_EQ(run_node(flat, roomy, 1, 1500, 200), 0); }

TEST(Mailboxes, ParcelsOfAnySizeArrive) {
  EXPECT_EQ(run_node("bcast -> pipeline segment=200; * -> linear", roomy, 1, 100, 20'000), 0);
  EXPECT_EQ(run_node(flat, roomy, 1, 60, 150'000), 0);
}

TEST(Mailboxes, AreReusedOnlyAfterAllHaveLetGo) {
  // There is room for 11 rows.
  EXPECT_EQ(run_node(flat, Bytes{1} << 20, 100, 5, 2000), 0);
}

TEST(Mailboxes, ShareASmallArenaWithPhases) {
  run_node("bcast,alltoall -> linear; * -> shm segment=0", Arena::least_size, 1, 200, 20'000);
}

/// One thread plays all ranks, so it decides who is ahead.
class InTurn : public testing::Test {
 protected:
  InTurn() {
    for (int rank = 0; rank < ranks; ++rank) {
      Rank& member = members_.emplace_back(node_, rank);
      streams_.emplace_back(member, member, neighbours_.emplace_back(Neighbours{{0, 1, 2, 3}, rank}), 0);
    }
    while (std::count(messengers_.begin(), messengers_.end(), nullptr) != 0) {
      for (int rank = 0; rank < ranks; ++rank)
        messengers_[rank] = streams_[rank].mailboxes_of(streams_[rank].track(0));
    }
    handshakes_ = node_.post.sent();
  }

  Messenger::Handle send(int from, int to, const Data& data) {
    return messengers_[from]->send(data.data(), data.size(), to, tag);
  }
  Messenger::Handle receive(int from, int to, Data& data) {
    return messengers_[to]->receive(data.data(), data.size(), from, tag);
  }
  bool test(int rank, Messenger::Handle& handle) {
    int error = 0;
    const bool is_complete = messengers_[rank]->test(handle, error);
    EXPECT_EQ(error, 0);
    return is_complete;
  }
  void expect_arrival(int from, int to, const Data& wanted) {
    Data data(wanted.size());
    Messenger::Handle handle = receive(from, to, data);
    ASSERT_TRUE(test(to, handle));
    EXPECT_TRUE(data == wanted);
  }
  int sent_underneath() const { return node_.post.sent() - handshakes_; }

  static constexpr int tag = -1;
  Node node_{roomy};
  std::deque<Neighbours> neighbours_;
  std::deque<Rank> members_;
  std::deque<Stream> streams_;
  std::array<Messenger*, ranks> messengers_{};
  int handshakes_ = 0;
};

TEST_F(InTurn, AnOldPayloadNeverPassesForALetter) {
  constexpr std::size_t words = Mailbox::most_letter_words - 1;
  const auto forged =
      std::bit_cast<std::array<std::byte, 8>>(Mailbox::Envelope{Mailbox::Envelope::inside, 0, 2});
  Data payload;
  for (std::size_t word = 0; word < words; ++word)
    payload.insert(payload.end(), forged.begin(), forged.end());
  for (std::size_t letter = 0; letter < Mailbox::lap_words / Mailbox::most_letter_words; ++letter) {
    send(0, 1, payload);
    expect_arrival(0, 1, payload);
  }
  Data nothing;
  for (std::size_t letter = 0; letter < Mailbox::lap_words; ++letter) {
    Messenger::Handle handle = receive(0, 1, nothing);
    ASSERT_FALSE(test(1, handle)) << letter;
    send(0, 1, nothing);
    ASSERT_TRUE(test(1, handle)) << letter;
  }
}

TEST_F(InTurn, TwoRanksThatOverfillEachOthersMailboxGetThroughInOrder) {
  constexpr int count = 100;
  std::vector<Data> sent;
  for (int i = 0; i < count; ++i) sent.emplace_back(i % 10 == 9 ? 200'000 : 1 + i * 7, std::byte(i));
  std::array<std::vector<Data>, 2> received;
  std::array<std::deque<Messenger::Handle>, 2> handles;
  for (const int rank : {0, 1}) {
    for (const Data& data : sent) handles[rank].push_back(send(rank, 1 - rank, data));
    for (const Data& data : sent)
      handles[rank].push_back(receive(1 - rank, rank, received[rank].emplace_back(data.size())));
  }
  // Both wait for their sends first.
  for (int turn = 0; turn < 4 * count; ++turn) {
    std::deque<Messenger::Handle>& own = handles[turn % 2];
    while (!own.empty() && test(turn % 2, own.front())) own.pop_front();
  }
  for (const int rank : {0, 1}) {
    EXPECT_TRUE(handles[rank].empty());
    EXPECT_TRUE(received[rank] == sent);
  }
}

TEST_F(InTurn, BytesForSeveralRanksAreCopiedOnceUnlessTheyHaveChanged) {
  Data data(20'000, std::byte{1});
  const Data first = data;
  for (int lap = 0; lap < 10; ++lap) {
    send(0, 1, data);
    for (const int to : {2, 3}) messengers_[0]->send_next(data.data(), data.size(), to, tag);
    data.front() = std::byte{2};
    send(0, 1, data);
    expect_arrival(0, 1, first);
    expect_arrival(0, 1, data);
    data.front() = first.front();
  }
  // The slow readers hold their parcels, whatever the quick one has let go.
  for (int lap = 0; lap < 10; ++lap) {
    for (const int to : {2, 3}) expect_arrival(0, to, first);
  }
  EXPECT_EQ(sent_underneath(), 0);
}

TEST_F(InTurn, OnlyALongBurstIsLeftToTheMessengerUnderneath) {
  const Data data(20'000, std::byte{5});
  for (int call = 0; call < 30; ++call) {
    const int to = call == 0 ? 1 : 2;
    send(0, to, data);
    expect_arrival(0, to, data);
  }
  EXPECT_EQ(sent_underneath(), 0);

  const std::vector<Data> blocks(8, data);
  for (const Data& block : blocks) messengers_[0]->send_next(block.data(), block.size(), 3, tag);
  EXPECT_GT(sent_underneath(), 0);
}

TEST_F(InTurn, TheArenaTakesTheRingBackOnlyOnceItHasBeenRead) {
  const Data data(4000, std::byte{3});
  const Data other(4000, std::byte{4});
  const std::atomic<std::uint64_t> never_taken = 0;
  std::deque<ParcelRing> rivals;
  const auto rival_finds_room = [&] {
    return rivals.emplace_back(node_.arenas[0])
        .put(other.data(), other.size(), {&never_taken, 0})
        .has_value();
  };
  send(0, 1, data);
  while (rival_finds_room()) {
  }
  expect_arrival(0, 1, data);
  EXPECT_TRUE(rival_finds_room());

  messengers_[0]->send_next(data.data(), data.size(), 2, tag);
  expect_arrival(0, 2, data);
  EXPECT_EQ(sent_underneath(), 1);
}

}  // namespace
}  // namespace tutti::engine
