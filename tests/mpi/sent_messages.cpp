// sent_messages MODE COLLECTIVE... BYTES...
//
// Makes each call on the first 2, 3, ... ranks, and prints a line for each with the messages that it
// sent.

#include <algorithm>
#include <print>
#include <string>
#include <vector>

#include "coll_base/rules/words.hpp"
#include "tests/mpi/call.hpp"
#include "tests/mpi/count_sends.h"

namespace tutti::test {
namespace {

void make_call(const Case& wanted, MPI_Comm comm) {
  if (wanted.collective == Collective::scatter && wanted.mode == Mode::blocking) {
    // Stock picks a file's rule by the send count on every rank, where `Call` passes junk.
    const std::vector<char> blocks(static_cast<std::size_t>(wanted.units) * size_of(comm));
    std::vector<char> block(wanted.units);
    MPI_Scatter(blocks.data(), wanted.units, MPI_BYTE, block.data(), wanted.units, MPI_BYTE, 0, comm);
    return;
  }
  Call call(wanted, comm);
  call.start();
  if (const std::string fault = call.finish(); !fault.empty()) throw std::runtime_error(fault);
}

void print_messages(const Case& wanted, MPI_Comm comm, std::vector<std::uint64_t>& counter) {
  // The first call may also set something up.
  make_call(wanted, comm);
  std::fill(counter.begin(), counter.end(), 0);
  make_call(wanted, comm);
  const std::vector<std::uint64_t> sent = counter;
  const int ranks = size_of(comm);
  std::vector<std::uint64_t> all(static_cast<std::size_t>(ranks) * ranks);
  MPI_Gather(sent.data(), ranks, MPI_UINT64_T, all.data(), ranks, MPI_UINT64_T, 0, comm);
  if (rank_in(comm) != 0) return;
  std::print("{} ranks={} bytes={} sent", name_of(wanted.collective), ranks, wanted.units);
  for (int pair = 0; pair < ranks * ranks; ++pair) {
    // Stock sometimes copies by sending to itself.
    if (all[pair] != 0 && pair / ranks != pair % ranks)
      std::print(" {}>{}x{}", pair / ranks, pair % ranks, all[pair]);
  }
  std::print("\n");
}

void print_all(const std::vector<std::string>& words) {
  const Mode mode = find_name<Mode>(mode_names, words.at(0)).value();
  // Static, because MPI_Finalize may still send.
  static std::vector<std::uint64_t> counter(size_of(MPI_COMM_WORLD));
  count_sends_in(counter.data());
  const int rank = rank_in(MPI_COMM_WORLD);
  for (int ranks = 2; ranks <= size_of(MPI_COMM_WORLD); ++ranks) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank < ranks ? 0 : MPI_UNDEFINED, rank, &comm);
    if (comm == MPI_COMM_NULL) continue;
    for (const std::string& name : words) {
      for (const std::string& size : words) {
        const auto collective = find_name<Collective>(collective_names, name);
        if (!collective || !parse_size(size)) continue;
        print_messages({.collective = *collective,
                        .mode = mode,
                        .units = std::stoi(size),
                        .content = &predefined("MPI_BXOR/MPI_BYTE")},
                       comm, counter);
      }
    }
    MPI_Comm_free(&comm);
  }
}

}  // namespace
}  // namespace tutti::test

int main(int argc, char** argv) try {
  MPI_Init(nullptr, nullptr);
  tutti::test::print_all({argv + 1, argv + argc});
  MPI_Finalize();
} catch (const std::exception& error) {
  std::print(stderr, "sent_messages: {}\n", error.what());
  return 1;
}
