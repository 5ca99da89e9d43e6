// Every way to come by a communicator, and to be rid of one.
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <filesystem>

#include <numeric>

#include "tests/mpi/suite.hpp"

namespace tutti::test {
namespace {

int sum_of(int value, MPI_Comm comm) {
  int sum = 0;
  MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, comm);
  return sum;
}

void use_and_merge(MPI_Comm inter, bool high) {
  int remote_size = 0;
  MPI_Comm_remote_size(inter, &remote_size);
  EXPECT_EQ(sum_of(high ? 1 : 100, inter), remote_size * (high ? 100 : 1));
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(inter, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);

  MPI_Comm merged = MPI_COMM_NULL;
  MPI_Intercomm_merge(inter, high ? 1 : 0, &merged);
  const Communicator all(merged);
  // Only what stock gets right, since it serves communicators that span jobs.
  for (const Collective collective : global_collectives) {
    for (const Mode mode : {Mode::blocking, Mode::nonblocking}) {
      run_case({.collective = collective, .mode = mode, .units = 50, .root = 1}, all);
    }
  }
  run_case({.units = 5000}, split(all, high ? 1 : 0, 0));
}

TEST(Communicators, Reordered) {
  const int rank = rank_in(world());
  run_each_kind_of_call(split(world(), 0, Random(0).permutation(size_of(world()))[rank]));
}

TEST(Communicators, StridedAndReversed) {
  run_each_kind_of_call(split(world(), rank_in(world()) % 2, -rank_in(world())));
}

TEST(Communicators, OneNodeOfSeveral) {
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(world(), MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  run_each_kind_of_call(Communicator(node));
}

TEST(Communicators, OneRank) { run_each_kind_of_call(split(world(), rank_in(world()), 0)); }

TEST(Communicators, CartesianWithNeighbourhoodCollectives) {
  const int ranks = size_of(world());
  const int periodic = 1;
  MPI_Comm handle = MPI_COMM_NULL;
  MPI_Cart_create(world(), 1, &ranks, &periodic, 0, &handle);
  const Communicator ring(handle);
  const int rank = rank_in(ring);
  std::array<int, 2> neighbours{};
  MPI_Neighbor_allgather(&rank, 1, MPI_INT, neighbours.data(), 1, MPI_INT, ring);
  EXPECT_EQ(neighbours, (std::array{(rank + ranks - 1) % ranks, (rank + 1) % ranks}));
  EXPECT_EQ(sum_of(1, ring), ranks);
}

TEST(Communicators, IntercommunicatorAndItsMerger) {
  if (size_of(world()) < 2) GTEST_SKIP();
  const int half = rank_in(world()) % 2;
  MPI_Comm inter = MPI_COMM_NULL;
  MPI_Intercomm_create(split(world(), half, 0), 0, world(), 1 - half, 0, &inter);
  use_and_merge(Communicator(inter), half == 0);
}

TEST(Communicators, LeftUnfreed) {
  MPI_Comm leaked = MPI_COMM_NULL;
  MPI_Comm_dup(world(), &leaked);
  for (const Mode mode : all_modes) run_case({.mode = mode, .units = 1000}, leaked);
}

/// The root returns from each bcast, and frees its communicator, long before the last rank reads.
TEST(Communicators, FreedWhileOthersStillRead) {
  std::array comms{duplicate(world()), duplicate(world()), duplicate(world()), duplicate(world())};
  std::uint64_t seed = 0;
  for (Communicator& comm : comms) {
    Call call({.collective = Collective::bcast, .units = 100, .seed = ++seed}, comm);
    if (rank_in(comm) + 1 == size_of(comm)) usleep(3000);
    call.start();
    expect_right(call);
    comm.free();
  }
}

TEST(Finalize, CollectivesInADeleteCallback) {
  const auto on_delete = [](MPI_Comm, int, void*, void*) {
    run_each_kind_of_call(MPI_COMM_WORLD);
    run_case({}, duplicate(MPI_COMM_WORLD));
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, nullptr);
  EXPECT_EQ(MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr), MPI_SUCCESS);
}

TEST(Libraries, MpiIo) {
  // Test hosts have temporary folders of their own, but share the working directory.
  const std::string name = "mpi_suite." + std::to_string(sum_of(getpid(), world())) + ".dat";
  MPI_File file = MPI_FILE_NULL;
  ASSERT_EQ(MPI_File_open(world(), name.c_str(), MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                          MPI_INFO_NULL, &file),
            MPI_SUCCESS);
  const int rank = rank_in(world());
  MPI_File_write_at_all(file, MPI_Offset{4} * rank, &rank, 1, MPI_INT32_T, MPI_STATUS_IGNORE);
  MPI_File_sync(file);
  MPI_Barrier(world());
  MPI_File_sync(file);
  std::vector<int> read(size_of(world()));
  MPI_File_read_at_all(file, 0, read.data(), size_of(world()), MPI_INT32_T, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  std::vector<int> expected(read.size());
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(read, expected);
}

TEST(Libraries, OneSidedWindows) {
  MPI_Comm handle = MPI_COMM_NULL;
  MPI_Comm_split_type(world(), MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &handle);
  const Communicator node(handle);
  int* counter = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, node, &counter, &window);
  *counter = 0;
  MPI_Win_fence(0, window);
  const int one = 1;
  for (int target = 0; target < size_of(node); ++target) {
    MPI_Accumulate(&one, 1, MPI_INT, target, 0, 1, MPI_INT, MPI_SUM, window);
  }
  MPI_Win_fence(0, window);
  EXPECT_EQ(*counter, size_of(node));
  MPI_Win_free(&window);
}

/// The children run this same test. They inherit the environment, and with it Tutti, but get other rules.
Communicator parent_or_children() {
  MPI_Comm inter = MPI_COMM_NULL;
  MPI_Comm_get_parent(&inter);
  if (inter != MPI_COMM_NULL) return Communicator(inter);
  const std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe");
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  std::vector<std::string> words{"OMPI_MCA_coll_tutti_rules=allreduce,bcast->knomial radix=3",
                                 self.parent_path() / "tutti", "run", self,
                                 std::string("--gtest_filter=Spawn.") + test.name()};
  std::vector<char*> arguments(words.size() + 1);
  std::transform(words.begin(), words.end(), arguments.begin(),
                 [](std::string& word) { return word.data(); });
  MPI_Comm_spawn("env", arguments.data(), 2, MPI_INFO_NULL, 0, world(), &inter, MPI_ERRCODES_IGNORE);
  return Communicator(inter);
}

bool is_child() {
  MPI_Comm parent = MPI_COMM_NULL;
  MPI_Comm_get_parent(&parent);
  return parent != MPI_COMM_NULL;
}

TEST(Spawn, MergeThenConnectAndAccept) {
  const bool child = is_child();
  const Communicator family = parent_or_children();
  use_and_merge(family, child);

  std::array<char, MPI_MAX_PORT_NAME> port{};
  const bool leads = rank_in(world()) == 0;
  MPI_Comm connected = MPI_COMM_NULL;
  if (child) {
    if (leads) MPI_Recv(port.data(), port.size(), MPI_CHAR, 0, 0, family, MPI_STATUS_IGNORE);
    MPI_Comm_connect(port.data(), MPI_INFO_NULL, 0, world(), &connected);
  } else {
    if (leads) MPI_Open_port(MPI_INFO_NULL, port.data());
    if (leads) MPI_Send(port.data(), port.size(), MPI_CHAR, 0, 0, family);
    MPI_Comm_accept(port.data(), MPI_INFO_NULL, 0, world(), &connected);
    if (leads) MPI_Close_port(port.data());
  }
  use_and_merge(connected, !child);
  MPI_Comm_disconnect(&connected);
  run_each_kind_of_call(world());
}

TEST(Scale, MemoryStaysFlatOverManyCommunicators) {
  const auto cycle = [](int times) {
    int wrong = 0;
    for (int i = 0; i < times; ++i) {
      if (i % 1000 == 0) announce("cycle " + std::to_string(i));
      wrong += sum_of(i, duplicate(world())) == i * size_of(world()) ? 0 : 1;
    }
    return wrong;
  };
  EXPECT_EQ(cycle(2000), 0);
  const std::int64_t before = memory_bytes("VmRSS");
  const std::size_t heap_before = mallinfo2().uordblks;
  EXPECT_EQ(cycle(10'000), 0);
  // The smallest heap block is 32 bytes, so one lost in each cycle would be 312 KiB.
  EXPECT_LT(mallinfo2().uordblks, heap_before + (100 << 10));
  EXPECT_LT(memory_bytes("VmRSS") - before, 1 << 20);
}

TEST(Scale, FiveThousandCommunicatorsLiveAtOnce) {
  std::deque<Communicator> comms;
  int wrong = 0;
  for (int i = 0; i < 5000; ++i) {
    if (i % 500 == 0) announce("duplicate " + std::to_string(i));
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(world(), &comm);
    wrong += sum_of(i, comms.emplace_back(comm)) == i * size_of(comm) ? 0 : 1;
  }
  for (const Communicator& comm : comms) wrong += sum_of(1, comm) == size_of(comm) ? 0 : 1;
  EXPECT_EQ(wrong, 0);
  run_each_kind_of_call(comms.back());
}

}  // namespace
}  // namespace tutti::test
