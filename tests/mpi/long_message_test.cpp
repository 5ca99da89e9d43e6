// Long messages: cut into pieces, packed on the way, sent to a late rank, or left alone by their sender.
#include <chrono>
#include <format>
#include <fstream>
#include <numeric>
#include <thread>

#include "tests/mpi/modes.hpp"
#include "tests/mpi/suite.hpp"

namespace tutti::test {
namespace {

using std::chrono_literals::operator""ms;

/// How far the process's resident memory rises during the action, at most.
std::int64_t peak_growth(const std::function<void()>& action) {
  std::ofstream("/proc/self/clear_refs") << "5";
  const std::int64_t before = memory_bytes("VmRSS");
  action();
  return memory_bytes("VmHWM") - before;
}

/// Stays in MPI, where early messages are taken in, but joins nothing.
void be_late() {
  int has_come = 0;
  for (const auto end = std::chrono::steady_clock::now() + 100ms; std::chrono::steady_clock::now() < end;)
    MPI_Iprobe(MPI_ANY_SOURCE, 0, world(), &has_come, MPI_STATUS_IGNORE);
}

constexpr std::int64_t little_memory = 24 << 20;
constexpr int many_doubles = 6 << 20;

TEST(Long, BlocksOfAnyLengthAroundAPieceArrive) {
  const int ranks = size_of(world());
  const int rank = rank_in(world());
  for (const char* rules : {"alltoallv -> linear", "alltoallv -> linear_sync segment=8K"}) {
    const Communicator comm = duplicate(world(), rules);
    for (const int bytes : {3967, 3968, 8064, 8065, 65'408, 65'409, 2 * 65'408, 65'408 + 3968, 1'500'000}) {
      for (const int room : {bytes, bytes + 70'000}) {
        announce(std::format("{} bytes into {} [{}]", bytes, room, rules));
        std::vector<unsigned char> sent(bytes);
        std::ranges::iota(sent, rank);
        std::vector<unsigned char> expected(std::size_t{1} * ranks * room);
        std::vector<unsigned char> received(expected.size());
        std::vector<int> starts(ranks);
        for (int from = 0; from < ranks; ++from)
          std::ranges::iota(std::span(expected).subspan(starts[from] = from * room, bytes), from);
        std::vector rooms(ranks, room);
        rooms[rank] = bytes;  // Open MPI checks that
        MPI_Alltoallv(sent.data(), std::vector(ranks, bytes).data(), std::vector(ranks, 0).data(), MPI_BYTE,
                      received.data(), rooms.data(), starts.data(), MPI_BYTE, comm);
        EXPECT_TRUE(received == expected) << bytes << " bytes into " << room << " [" << rules << ']';
      }
    }
  }
}

#if OMPI_MAJOR_VERSION >= 6
TEST(LargeCounts, GoPastTheRangeOfInt) {
  announce("", 300);
  constexpr MPI_Count count = (MPI_Count{1} << 31) + 5;
  const int rank = rank_in(world());
  const int ranks = size_of(world());
  std::vector<unsigned char> bytes(count + ranks, rank == 0 ? 3 : 0);
  MPI_Bcast_c(bytes.data(), count, MPI_UNSIGNED_CHAR, 0, world());
  MPI_Allreduce_c(MPI_IN_PLACE, bytes.data(), count, MPI_UNSIGNED_CHAR, MPI_SUM, world());
  EXPECT_EQ(std::ranges::count(bytes, 3 * ranks), count);

  // Rank 0's block is long, and the others lie behind it.
  std::vector<MPI_Count> counts(ranks, 1);
  std::vector<MPI_Aint> starts(ranks);
  std::ranges::iota(starts, count - 1);
  counts[0] = count;
  starts[0] = 0;
  std::ranges::fill(bytes, rank + 1);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallgatherv_c(MPI_IN_PLACE, 0, MPI_BYTE, bytes.data(), counts.data(), starts.data(), MPI_BYTE, world(),
                    &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_GE(std::ranges::count(bytes, 1), count);
  for (int peer = 1; peer < ranks; ++peer) EXPECT_EQ(bytes[starts[peer]], peer + 1);
}
#endif

TEST(Long, DataWithHolesTakesLittleMemoryEvenForALateRank) {
  const int ranks = size_of(world());
  const int rank = rank_in(world());
  const int share = many_doubles / ranks;
  MPI_Datatype strided = MPI_DATATYPE_NULL;
  MPI_Type_create_resized(MPI_DOUBLE, 0, 2 * sizeof(double), &strided);
  MPI_Type_commit(&strided);
  std::vector<double> sent(2UZ * many_doubles, rank);
  std::vector<double> received(sent.size(), -1);
  const auto expect_little = [&](const char* call, const std::function<void()>& action, double last) {
    announce(call);
    std::ranges::fill(received, -1);
    const auto late_on_one_rank = [&] {
      if (rank == ranks - 1) be_late();
      action();
    };
    EXPECT_LT(peak_growth(late_on_one_rank), little_memory) << call;
    EXPECT_EQ(received[2UZ * share * ranks - 2], last) << call;
    EXPECT_EQ(received[2UZ * share * ranks - 1], -1) << call;
  };
  expect_little(
      "bcast",
      [&] { MPI_Bcast(rank == 0 ? sent.data() : received.data(), share * ranks, strided, 0, world()); },
      rank == 0 ? -1 : 0);
  expect_little(
      "alltoall",
      [&] { MPI_Alltoall(sent.data(), share, strided, received.data(), share, strided, world()); },
      ranks - 1);
  expect_little(
      "gather",
      [&] { MPI_Gather(sent.data(), share, strided, received.data(), share, strided, ranks - 1, world()); },
      rank == ranks - 1 ? rank : -1);
  MPI_Type_free(&strided);
}

TEST(Long, AnExchangeInPlaceTakesLittleMemory) {
  const int ranks = size_of(world());
  const int rank = rank_in(world());
  // Some pairs swap nothing, and some a single element.
  std::vector<int> counts(ranks);
  for (int other = 0; other < ranks; ++other)
    counts[other] =
        (rank + other) % 2 == 1 ? many_doubles * 2 / ranks + rank * other : (rank + other) / 2 % 2;
  std::vector<int> starts(ranks);
  std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
  for (const Mode mode : all_modes) {
    std::vector<double> data(starts.back() + counts.back(), rank);
    std::vector<double> expected;
    for (int other = 0; other < ranks; ++other) expected.insert(expected.end(), counts[other], other);
    const auto exchange = [&] {
      run_in_mode(mode, world(), MODES_OF(Alltoallv, alltoallv), MPI_IN_PLACE, nullptr, nullptr, MPI_DOUBLE,
                  data.data(), counts.data(), starts.data(), MPI_DOUBLE);
    };
    EXPECT_LT(peak_growth(exchange), little_memory) << name_of(mode);
    EXPECT_TRUE(data == expected) << name_of(mode);
  }
}

// The root stays out of MPI until the others have the data, which they tell it through shared memory.
TEST(Long, ABroadcastOnANodeArrivesWhileItsRootComputes) {
  MPI_Comm made = MPI_COMM_NULL;
  MPI_Comm_split_type(world(), MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &made);
  const Communicator node(made);
  int* base = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate_shared(sizeof(int), sizeof(int), MPI_INFO_NULL, node, static_cast<void*>(&base), &window);
  const std::atomic_ref arrivals(*(base - rank_in(node)));
  for (const int bytes : {100'000, 900'000, 8 << 20}) {
    announce(std::format("an ibcast of {} bytes whose root computes", bytes));
    if (rank_in(node) == 0) arrivals = 0;
    MPI_Barrier(node);
    std::vector<char> data(bytes, rank_in(node) == 0 ? 'x' : ' ');
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibcast(data.data(), bytes, MPI_CHAR, 0, node, &request);
    while (rank_in(node) == 0 && arrivals < size_of(node) - 1) std::this_thread::sleep_for(1ms);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (rank_in(node) != 0) ++arrivals;
    EXPECT_EQ(std::ranges::count(data, 'x'), bytes);
  }
  MPI_Win_free(&window);
}

}  // namespace
}  // namespace tutti::test
