// What the tests of mpi_suite share. Every rank runs every test, so a test must not return early on some
// ranks.
#pragma once

#include <gtest/gtest.h>
#include <mpi.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tests/mpi/call.hpp"

namespace tutti::test {

struct Options {
  std::uint64_t seed = 1;
  int cases = 9;  ///< for each algorithm and set of parameters
  int soak_calls = 1000;
  std::optional<int> only_case;
  bool verbose = false;
  bool threads = false;
  bool session = false;
  bool real_gpu = false;
  bool exact_room = false;   ///< no receiver names more room than is sent
  std::string refused_call;  ///< a system call that fails from the start
};

const Options& options();

/// MPI_COMM_WORLD, or its counterpart in a session.
MPI_Comm world();

/// The same sequence on every rank and with every standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(mix(seed, options().seed)) {}

  int below(std::size_t limit) { return static_cast<int>(mix(++state_) % limit); }
  bool one_in(int chances) { return below(chances) == 0; }
  template <class Container>
  auto pick(const Container& choices) {
    return choices[below(choices.size())];
  }
  std::vector<int> permutation(std::size_t size);

 private:
  std::uint64_t state_;
};

/// Draws the size, the root, the data, the datatypes and MPI_IN_PLACE.
Case random_case(Random& random, Collective collective, Mode mode, int ranks, int most_units);

class Communicator {
 public:
  explicit Communicator(MPI_Comm comm) : comm_(comm) {}
  ~Communicator() { free(); }
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;

  operator MPI_Comm() const { return comm_; }
  void free() {
    if (comm_ != MPI_COMM_NULL) MPI_Comm_free(&comm_);
  }

 private:
  MPI_Comm comm_;
};

/// Without `rules`, a plain duplicate.
Communicator duplicate(MPI_Comm comm, const std::string& rules = "");
Communicator split(MPI_Comm comm, int color, int key);

/// Tells the watchdog what is running, and shows it with --verbose.
void announce(const std::string& activity, unsigned seconds_allowed = 60);
void expect_right(Call& call);
/// Makes the call twice with different data, so that the second meets a cached plan or a used request.
void run_case(const Case& wanted, MPI_Comm comm, const std::string& label = "");
/// Each collective in each mode. Calls are small, medium or large by turns.
void for_each_kind_of_call(MPI_Comm comm, const std::function<void(const Case&)>& action);
void run_each_kind_of_call(MPI_Comm comm);

/// Makes a system call fail with EPERM from now on, as a container's seccomp profile would.
void refuse_system_call(const std::string& name);
/// A field of /proc/self/status that is given in kB, such as "VmRSS".
std::int64_t memory_bytes(const std::string& field);

/// Adds a test for each entry of the catalogue.
void register_matrix();

}  // namespace tutti::test
