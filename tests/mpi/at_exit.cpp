// Makes its first calls of every collective, and MPI_Finalize, while the process exits, as C++ wrappers and
// Python do. What it sets up before MPI_Init is torn down after anything that a component sets up.

#include <cstdlib>
#include <print>
#include <string>

#include "tests/mpi/call.hpp"

namespace {

namespace test = tutti::test;
using tutti::Collective;
using tutti::Mode;

void call_and_check(Collective collective, Mode mode) {
  test::Call call({.collective = collective, .mode = mode, .units = 100}, MPI_COMM_WORLD);
  call.start();
  if (const std::string faults = call.finish(); !faults.empty()) {
    std::println(stderr, "at_exit: {}", faults);
    std::_Exit(1);
  }
}

void call_everything() {
  for (const Collective collective : tutti::global_collectives) {
    for (const Mode mode : tutti::all_modes) call_and_check(collective, mode);
  }
}

struct Environment {
  Environment() { static_cast<void>(test::triples()); }
  ~Environment() {
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Barrier(copy);
    MPI_Comm_free(&copy);
    MPI_Finalize();
    std::println("finalized");
  }
} environment;

}  // namespace

int main() {
  std::atexit(call_everything);
  MPI_Init(nullptr, nullptr);
  call_and_check(Collective::allreduce, Mode::nonblocking);
}
