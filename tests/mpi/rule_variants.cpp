#include "tests/mpi/rule_variants.hpp"

#include <algorithm>
#include <format>

namespace tutti::test {
namespace {

std::uint64_t value_for(const ParameterSpec& spec, Spread spread) {
  // In the order of Spread, after the presets. A size of 0 would switch its feature off.
  const auto values = is_size(spec.parameter) ? std::array<std::uint64_t, 3>{10, 1001, 40'000}
                                              : std::array<std::uint64_t, 3>{1, 3, 17};
  return std::clamp(values[index_of(spread) - 1], spec.least, spec.most);
}

}  // namespace

std::string rule_for(const Algorithm& algorithm, Level level, Spread spread) {
  std::string rule(name_of(algorithm.collective));
  if (level != Level::whole) rule += std::format(" level={}", name_of(level));
  rule += std::format("->{}", algorithm.name);
  if (spread == Spread::presets) return rule;
  for (const ParameterSpec& spec : algorithm.parameters) {
    rule += std::format(" {}={}", name_of(spec.parameter), value_for(spec, spread));
  }
  return rule;
}

int most_units(Spread spread) { return std::array{8000, 40, 700, 8000}[index_of(spread)]; }

}  // namespace tutti::test
