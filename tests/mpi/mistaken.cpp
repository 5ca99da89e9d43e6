// Programs with the mistakes that users make in collective calls: mistaken SCENARIO [MODE]. The last rank is
// the odd one.
#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "tests/mpi/modes.hpp"

namespace {

using namespace std::chrono_literals;
using tutti::Mode;
using tutti::test::run_in_mode;

int rank = 0;
int ranks = 0;
bool is_odd = false;
Mode mode = Mode::blocking;
std::vector<int> input(1 << 18, 1);
std::vector<int> output(1 << 18);

void allreduce(int count = 1, MPI_Op op = MPI_SUM, const void* from = input.data()) {
  run_in_mode(mode, MPI_COMM_WORLD, MODES_OF(Allreduce, allreduce), from, output.data(), count, MPI_INT, op);
}

void bcast(int count = 1, int root = 0) {
  run_in_mode(mode, MPI_COMM_WORLD, MODES_OF(Bcast, bcast), input.data(), count, MPI_INT, root);
}

void barrier() { run_in_mode(mode, MPI_COMM_WORLD, MODES_OF(Barrier, barrier)); }

void skip_bcast() {
  if (!is_odd) bcast();
  allreduce();
}

void skip_allreduce() {
  if (!is_odd) allreduce();
  barrier();
}

void differ_in_root() {
  bcast(1, is_odd ? rank : 0);
  allreduce();
}

/// Neither sends anything that the other would read.
void wait_for_each_other() {
  if (rank == 0)
    return run_in_mode(mode, MPI_COMM_WORLD, MODES_OF(Reduce, reduce), input.data(), output.data(), 1,
                       MPI_INT, MPI_SUM, 0);
  bcast();
}

void differ_in_a_block() {
  std::vector<int> sent(ranks, 2);
  const std::vector<int> expected(ranks, 2);
  std::vector<int> starts(ranks);
  for (int peer = 0; peer < ranks; ++peer) starts[peer] = 2 * peer;
  if (is_odd) sent[0] = 1;
  run_in_mode(mode, MPI_COMM_WORLD, MODES_OF(Alltoallv, alltoallv), input.data(), sent.data(), starts.data(),
              MPI_INT, output.data(), expected.data(), starts.data(), MPI_INT);
}

void differ_in_mode() {
  if (is_odd) mode = Mode::nonblocking;
  allreduce();
}

constexpr auto absence = 3500ms;

void compute() {
  if (is_odd) std::this_thread::sleep_for(absence);
  allreduce();
}

/// The first rank, which has no part in the call, sends late.
void sit_in_a_receive() {
  MPI_Comm others = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank == 0 ? MPI_UNDEFINED : 0, rank, &others);
  if (rank == 0) {
    std::this_thread::sleep_for(absence);
    return static_cast<void>(MPI_Send(nullptr, 0, MPI_INT, ranks - 1, 0, MPI_COMM_WORLD));
  }
  MPI_Comm_set_name(others, "workers");
  if (is_odd) MPI_Recv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Barrier(others);
}

void be_stopped() {
  if (is_odd && std::system(("(sleep 3.5; kill -CONT " + std::to_string(getpid()) + ") &").c_str()) == 0)
    std::raise(SIGSTOP);
  allreduce();
}

/// Says whether the first rank has given up its core of its own accord, which one that only yields never
/// does.
void sleep_while_waiting() {
  const auto naps = [] {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
  };
  const long before = naps();
  if (is_odd) std::this_thread::sleep_for(500ms);
  allreduce();
  if (rank == 0 && naps() - before > 20) std::puts("rank 0 has slept");
}

/// With MPI_ERRORS_RETURN, all ranks must get out.
void survive() {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  int error = is_odd ? MPI_Barrier(MPI_COMM_WORLD)
                     : MPI_Allreduce(input.data(), output.data(), 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Error_class(error, &error);
  if (error == MPI_ERR_NOT_SAME) std::puts("got MPI_ERR_NOT_SAME");
}

/// No mistake on stock, where blocking and nonblocking calls have tags of their own.
void swap_modes() {
  MPI_Request request = MPI_REQUEST_NULL;
  if (is_odd) MPI_Ibarrier(MPI_COMM_WORLD, &request);
  allreduce();
  if (!is_odd) MPI_Ibarrier(MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> scenarios{
      {"skipped-bcast", skip_bcast},
      {"skipped-allreduce", skip_allreduce},
      {"root", differ_in_root},
      {"operation", [] { allreduce(1, is_odd ? MPI_MAX : MPI_SUM); }},
      {"silence", wait_for_each_other},
      {"short-room", [] { bcast(is_odd ? 1 : 2); }},
      {"size", [] { allreduce(is_odd ? 100'000 : 1); }},
      {"in-place", [] { allreduce(1, MPI_SUM, is_odd ? MPI_IN_PLACE : input.data()); }},
      {"block", differ_in_a_block},
      {"mode", differ_in_mode},
      {"computing", compute},
      {"receiving", sit_in_a_receive},
      {"stopped", be_stopped},
      {"asleep", sleep_while_waiting},
      {"survive", survive},
      {"swapped-modes", swap_modes}};
  MPI_Init(nullptr, nullptr);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  is_odd = rank + 1 == ranks;
  for (const Mode each : tutti::all_modes) {
    if (argc > 2 && name_of(each) == argv[2]) mode = each;
  }
  for (int call = 0; call < 100; ++call) barrier();
  scenarios.at(argv[1])();
  MPI_Finalize();
}
