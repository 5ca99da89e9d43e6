// Makes one checked collective call on MPI_COMM_WORLD for each size given, and sends nothing else, so that a
// test can tell from the job's messages which algorithm ran.

#include <algorithm>
#include <print>
#include <string>
#include <vector>

#include "tests/mpi/call.hpp"

namespace {

template <class Enum, std::size_t Count>
Enum named(const std::array<std::string_view, Count>& names, const std::string& name) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw std::invalid_argument("unknown name " + name);
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() < 3) throw std::invalid_argument("usage: one_call COLLECTIVE MODE BYTES...");
  const auto collective = named<tutti::Collective>(tutti::collective_names, words[0]);
  const auto mode = named<tutti::Mode>(tutti::mode_names, words[1]);

  MPI_Init(nullptr, nullptr);
  std::string faults;
  for (std::size_t i = 2; i < words.size(); ++i) {
    tutti::test::Call call({.collective = collective,
                            .mode = mode,
                            .units = std::stoi(words[i]),
                            .content = &tutti::test::predefined("MPI_BXOR/MPI_BYTE")},
                           MPI_COMM_WORLD);
    call.start();
    faults += call.finish();
  }
  MPI_Finalize();
  if (!faults.empty()) throw std::runtime_error(faults);
} catch (const std::exception& error) {
  std::print(stderr, "one_call: {}\n", error.what());
  return 1;
}
