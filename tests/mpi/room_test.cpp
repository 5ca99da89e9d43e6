// A receiver names more room than is sent. MPI forbids that, but programs do it, and where stock Open MPI 4.1
// delivers the sent bytes and leaves the rest alone, so must Tutti.
#include <format>

#include "tests/mpi/modes.hpp"
#include "tests/mpi/suite.hpp"

namespace tutti::test {
namespace {

using enum Collective;

/// Integers in each block.
struct Sizes {
  int sent;
  int room;
};

struct Exchange {
  Collective collective;
  Mode mode;
  Sizes sizes;
  bool has_holes;  ///< in the receiver's datatype
  int root;
};

bool stock_tolerates(const Exchange& exchange, int ranks) {
  const bool blocks = exchange.mode == Mode::blocking;
  const bool sends_nothing = exchange.sizes.sent == 0;
  switch (exchange.collective) {
    case gatherv:
    case scatterv: return !sends_nothing || !blocks;
    case alltoallv: return !sends_nothing || blocks;
    case alltoallw: return !sends_nothing;
    case bcast: return !sends_nothing && ranks <= (blocks ? 2 : 4);
    case scatter: return !blocks || ranks == 2;
    case gather: return !blocks || (ranks == 2 && exchange.root == 0 && exchange.sizes.room <= 10'000);
    case allgather: return blocks && ranks == 2;
    default: return false;
  }
}

class Buffers {
 public:
  Buffers(const Exchange& exchange, MPI_Comm comm)
      : exchange_(exchange),
        comm_(comm),
        rank_(rank_in(comm)),
        ranks_(size_of(comm)),
        stride_(exchange.has_holes ? 2 : 1) {
    if (exchange.has_holes) {
      MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &type_);
      MPI_Type_commit(&type_);
    }
    const auto [sent, room] = exchange.sizes;
    for (int peer = 0; peer < ranks_; ++peer) {
      for (int index = 0; index < sent; ++index) input_.push_back(value(rank_, peer, index));
    }
    // Each rank has a filler of its own, so that one that is passed on shows.
    output_.assign(std::size_t{1} * ranks_ * room * stride_, -1 - rank_);
  }
  ~Buffers() {
    if (exchange_.has_holes) MPI_Type_free(&type_);
  }
  Buffers(const Buffers&) = delete;
  Buffers& operator=(const Buffers&) = delete;

  void run_and_check() {
    const std::vector<int> expected = expected_output();
    run();
    const auto wrong = std::ranges::mismatch(output_, expected);
    EXPECT_TRUE(wrong.in1 == output_.end())
        << "integer " << wrong.in1 - output_.begin() << " is " << *wrong.in1 << ", not " << *wrong.in2;
  }

 private:
  int value(int from, int to, int index) const { return (index * ranks_ + from) * ranks_ + to; }

  /// In an alltoall the bindings insist that a rank's block for itself fits exactly.
  int room_for(int from) const {
    return is_alltoall(exchange_.collective) && from == rank_ ? exchange_.sizes.sent : exchange_.sizes.room;
  }

  std::vector<int> expected_output() const {
    std::vector<int> expected = output_;
    const auto arrives = [&](std::size_t block, int from, int to) {
      for (int index = 0; index < exchange_.sizes.sent; ++index)
        expected[(block * exchange_.sizes.room + index) * stride_] = value(from, to, index);
    };
    const Collective collective = exchange_.collective;
    const bool is_root = rank_ == exchange_.root;
    if (collective == scatter || collective == scatterv) {
      arrives(0, exchange_.root, rank_);
    } else if (collective == bcast) {
      if (!is_root) arrives(0, exchange_.root, 0);
    } else if (is_root || !is_rooted(collective)) {
      for (int from = 0; from < ranks_; ++from) arrives(from, from, is_alltoall(collective) ? rank_ : 0);
    }
    return expected;
  }

  void run() {
    const auto [sent, room] = exchange_.sizes;
    const int unit = exchange_.collective == alltoallw ? sizeof(int) : 1;
    const std::vector<int> sent_counts(ranks_, sent);
    const std::vector<MPI_Datatype> sent_types(ranks_, MPI_INT);
    const std::vector<MPI_Datatype> types(ranks_, type_);
    std::vector<int> sent_starts;
    std::vector<int> counts;
    std::vector<int> starts;
    for (int peer = 0; peer < ranks_; ++peer) {
      sent_starts.push_back(peer * sent * unit);
      counts.push_back(room_for(peer));
      starts.push_back(peer * room * (unit == 1 ? 1 : unit * stride_));
    }
    const auto call = [this](auto... arguments) { run_in_mode(exchange_.mode, comm_, arguments...); };
    input_.push_back(0);  // MPI refuses a null buffer
    int* const in = input_.data();
    int* const out = output_.data();
    const int root = exchange_.root;
    switch (exchange_.collective) {
      case allgather: return call(MODES_OF(Allgather, allgather), in, sent, MPI_INT, out, room, type_);
      case alltoallv:
        return call(MODES_OF(Alltoallv, alltoallv), in, sent_counts.data(), sent_starts.data(), MPI_INT, out,
                    counts.data(), starts.data(), type_);
      case alltoallw:
        return call(MODES_OF(Alltoallw, alltoallw), in, sent_counts.data(), sent_starts.data(),
                    sent_types.data(), out, counts.data(), starts.data(), types.data());
      case bcast:
        return rank_ == root ? call(MODES_OF(Bcast, bcast), in, sent, MPI_INT, root)
                             : call(MODES_OF(Bcast, bcast), out, room, type_, root);
      case gather: return call(MODES_OF(Gather, gather), in, sent, MPI_INT, out, room, type_, root);
      case gatherv:
        return call(MODES_OF(Gatherv, gatherv), in, sent, MPI_INT, out, counts.data(), starts.data(), type_,
                    root);
      case scatter: return call(MODES_OF(Scatter, scatter), in, sent, MPI_INT, out, room, type_, root);
      case scatterv:
        return call(MODES_OF(Scatterv, scatterv), in, sent_counts.data(), sent_starts.data(), MPI_INT, out,
                    room, type_, root);
      default: FAIL() << "stock tolerates no such call";
    }
  }

  Exchange exchange_;
  MPI_Comm comm_;
  int rank_;
  int ranks_;
  int stride_;
  MPI_Datatype type_ = MPI_INT;
  std::vector<int> input_;
  std::vector<int> output_;
};

class Room : public testing::TestWithParam<Collective> {
 protected:
  static void try_sizes(std::initializer_list<Sizes> pairs, bool has_holes, const std::string& rules = "") {
    const Communicator comm = duplicate(world(), rules);
    int root = 0;
    for (const Sizes sizes : pairs) {
      for (const Mode mode : all_modes) {
        const Exchange exchange{GetParam(), mode, sizes, has_holes, root++ % size_of(comm)};
        if (!stock_tolerates(exchange, size_of(comm))) continue;
        const std::string label = std::format("{} sent={} room={} holes={} root={} [{}]", name_of(mode),
                                              sizes.sent, sizes.room, has_holes, exchange.root, rules);
        SCOPED_TRACE(label);
        announce(label);
        Buffers(exchange, comm).run_and_check();
        // The ranks are still in step.
        run_case({.collective = GetParam(), .mode = mode}, comm, label);
      }
    }
  }

  /// Rules that lead to one algorithm whatever the size. The default ones do so only for the v and w forms.
  static void try_long_blocks(bool has_holes) {
    std::vector<std::string> rule_sets{
        "* -> shm segment=16K; scatter -> han segment=0; * -> han; * level=inter -> linear",
        "* -> shm segment=0 single_copy=24K; * -> han segment=0; * level=inter -> linear", "* -> linear"};
    if (GetParam() == bcast)
      rule_sets[0] =
          "bcast -> shm segment=16K; bcast -> han; bcast level=inter -> pipeline segment=16K announce=1";
    if (is_irregular(GetParam()) || (GetParam() == gather && size_of(world()) > 2)) rule_sets.emplace_back();
    for (const std::string& rules : rule_sets) {
      try_sizes({{256, 8192},
                 {2000, 9000},
                 {4096, 8192},
                 {9000, 10'000},
                 {256, 70'000},
                 {15'360, 20'000},
                 {20'000, 70'000},
                 {70'000, 300'000}},
                has_holes, rules);
    }
    // Sizes for which the default rules agree.
    if (GetParam() == bcast) try_sizes({{256, 8192}, {30'720, 70'000}, {70'000, 300'000}}, has_holes);
  }

  static void try_short_blocks(bool has_holes) {
    try_sizes({{1, 2}, {2, 100}, {100, 120}, {1000, 1100}}, has_holes);
  }
};

TEST_P(Room, ForShortBlocks) { try_short_blocks(false); }

TEST_P(Room, ForLongBlocks) { try_long_blocks(false); }

TEST_P(Room, WithHoles) {
  try_short_blocks(true);
  try_long_blocks(true);
}

TEST_P(Room, WhereNothingIsSent) {
  for (const bool has_holes : {false, true}) try_sizes({{0, 4}, {0, 1000}}, has_holes);
}

/// As when each rank gives a name of its own length.
TEST(More, RoomThanEachRankGathers) {
  constexpr int room = 3000;
  const int ranks = size_of(world());
  const auto length_of = [](int rank) { return std::array{5, room, 0, 200}[rank % 4]; };
  for (const Mode mode : all_modes) {
    if (mode == Mode::blocking && ranks != 2) continue;
    const std::vector<char> own(room, static_cast<char>('a' + rank_in(world())));
    std::string all(std::size_t{room} * ranks, '.');
    std::string expected = all;
    for (int rank = 0; rank < ranks && rank_in(world()) == 0; ++rank)
      expected.replace(std::size_t{room} * rank, length_of(rank), length_of(rank),
                       static_cast<char>('a' + rank));
    run_in_mode(mode, world(), MODES_OF(Gather, gather), own.data(), length_of(rank_in(world())), MPI_CHAR,
                all.data(), room, MPI_CHAR, 0);
    EXPECT_EQ(all, expected) << name_of(mode);
  }
}

INSTANTIATE_TEST_SUITE_P(More, Room,
                         testing::Values(allgather, alltoallv, alltoallw, bcast, gather, gatherv, scatter,
                                         scatterv),
                         [](const auto& tested) { return std::string(name_of(tested.param)); });

}  // namespace
}  // namespace tutti::test
