// libFuzzer target for all readers and writers of rules: `make fuzz-rules`.
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "tests/fuzz/rules_invariants.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  // The length picks the format, so that seeds are plain rule files. Half of them go by their content.
  const auto& formats = tutti::named_formats();
  const std::size_t index = size % (2 * formats.size());
  const tutti::ReadOptions options = index < formats.size()
                                         ? std::next(formats.begin(), static_cast<int>(index))->second
                                         : tutti::ReadOptions{};
  const std::string broken = tutti::test::broken_invariant(std::string(data, data + size), options);
  if (broken.empty()) return 0;
  std::fputs(broken.c_str(), stderr);
  std::abort();
}
