// The ranks' side of the fault tests. Each changes its process for good, so each needs a job of its own.
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <print>

#include "tests/mpi/suite.hpp"

namespace tutti::test {
namespace {

void run_large_calls() {
  for (const Collective collective : global_collectives) {
    run_case(
        {.collective = collective, .mode = all_modes[index_of(collective) % all_modes.size()], .units = 9000},
        world());
  }
}

TEST(Faults, SingleCopyIsRefusedMidway) {
  run_large_calls();
  if (rank_in(world()) % 2 == 1) refuse_system_call("process_vm_readv");
  run_large_calls();
}

TEST(Faults, ARankIsNotDumpable) {
  // With CAP_SYS_PTRACE, root could read it all the same.
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  EXPECT_EQ(syscall(SYS_capset, &header, none.data()), 0);
  if (rank_in(world()) == 0) prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
  run_large_calls();
}

/// Rank 0 sends `sent` bytes where the others expect `expected`. Returns the error class and what arrived.
std::pair<int, std::vector<char>> bcast_with_sizes(int sent, int expected) {
  const Communicator comm = duplicate(world());
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  const bool is_root = rank_in(comm) == 0;
  std::vector<char> data(std::max(sent, expected), is_root ? 'x' : '-');
  int error = MPI_SUCCESS;
  MPI_Error_class(MPI_Bcast(data.data(), is_root ? sent : expected, MPI_CHAR, 0, comm), &error);
  run_case({.collective = Collective::bcast}, comm);
  return {error, data};
}

TEST(Faults, BlocksAreShorterThanExpected) {
  for (const auto& [sent, expected] : {std::pair{8, 16}, {8, 300'000}, {1000, 300'000}, {200'000, 300'000}}) {
    const auto [error, data] = bcast_with_sizes(sent, expected);
    EXPECT_EQ(error, MPI_SUCCESS);
    EXPECT_EQ(std::count(data.begin(), data.end(), 'x'), rank_in(world()) == 0 ? expected : sent);
  }
}

TEST(Faults, BlocksAreLongerThanExpected) {
  for (const auto& [sent, expected] : {std::pair{16, 8}, {1000, 8}, {3000, 1000}}) {
    const auto [error, data] = bcast_with_sizes(sent, expected);
    EXPECT_EQ(error, rank_in(world()) == 0 ? MPI_SUCCESS : MPI_ERR_TRUNCATE);
    EXPECT_EQ(std::count(data.begin(), data.end(), 'x'), rank_in(world()) == 0 ? sent : expected);
  }
}

/// The last rank dies inside its reduction operation.
TEST(Faults, ARankIsKilledInsideACollective) {
  run_large_calls();
  const auto die = [](void*, void*, int*, MPI_Datatype*) {
    if (rank_in(world()) + 1 < size_of(world())) return;
    std::print(stderr, "dying inside a collective\n");
    raise(SIGKILL);
  };
  MPI_Op operation = MPI_OP_NULL;
  MPI_Op_create(die, 1, &operation);
  std::vector<int> values(1'000'000);
  MPI_Scan(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_INT, operation, world());
  MPI_Barrier(world());
  ADD_FAILURE() << "the barrier went on without the last rank";
}

/// One element cannot be cut, so reducing it in place takes scratch space of its size.
void run_out_of_memory(Mode mode) {
  run_case({.mode = mode}, world());
  const Case wanted{.mode = mode,
                    .units = 4'000'000,
                    .in_place = true,
                    .content = &triples(Operation::user_sum),
                    .form = Form::single};
  // Room for the test's own buffer, and a quarter more.
  const auto bytes = static_cast<rlim_t>(memory_bytes("VmSize") + std::int64_t{wanted.units} * 15);
  const rlimit limit{bytes, bytes};
  EXPECT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
  run_case(wanted, world());
}

void report_and_abort(MPI_Comm* comm, int* code, ...) {
  int error_class = MPI_SUCCESS;
  MPI_Error_class(*code, &error_class);
  std::print(stderr, "own handler got {}\n", error_class == MPI_ERR_NO_MEM ? "MPI_ERR_NO_MEM" : "another");
  MPI_Abort(*comm, 42);
}

class OutOfMemory : public testing::TestWithParam<Mode> {};

TEST_P(OutOfMemory, WithTheDefaultHandler) { run_out_of_memory(GetParam()); }

TEST_P(OutOfMemory, WithOwnHandler) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(report_and_abort, &handler);
  MPI_Comm_set_errhandler(world(), handler);
  run_out_of_memory(GetParam());
}

INSTANTIATE_TEST_SUITE_P(Faults, OutOfMemory, testing::ValuesIn(all_modes),
                         [](const auto& tested) { return std::string(name_of(tested.param)); });

TEST(Faults, FourHundredMebibytesAreLeftForTheProgram) {
  run_case({}, world());
  void* const room = mmap(nullptr, std::size_t{400} << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  EXPECT_NE(room, MAP_FAILED) << memory_bytes("VmSize") << " bytes are mapped";
}

TEST(Faults, LessThanFiveGibibytesAreMapped) {
  run_case({}, world());
  EXPECT_LT(memory_bytes("VmSize"), std::int64_t{5} << 30);
}

/// Prints the System V segments that this rank made, for the test that started the job.
TEST(Faults, ShowSharedMemory) {
  run_large_calls();
  std::ifstream segments("/proc/sysvipc/shm");
  std::string rest;
  std::getline(segments, rest);
  std::string key;
  std::string id;
  std::string permissions;
  std::string size;
  for (pid_t creator = 0; segments >> key >> id >> permissions >> size >> creator;
       std::getline(segments, rest)) {
    if (creator == getpid()) std::print("segment key={} permissions={} size={}\n", key, permissions, size);
  }
}

}  // namespace
}  // namespace tutti::test
