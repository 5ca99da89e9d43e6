// Rules that walk the catalogue.
#pragma once

#include <string>

#include "coll_base/catalogue.hpp"

namespace tutti::test {

/// Sets of parameters that reach different code in every algorithm.
enum class Spread : std::uint8_t {
  presets,
  least,  ///< with segments of a few bytes
  odd,    ///< nothing divides evenly
  most,   ///< more than the ranks
};
inline constexpr auto all_spreads = first_values<Spread, 4>();

/// Such as "bcast level=inter->knomial radix=3". Terse, because an info value holds at most 255 characters.
std::string rule_for(const Algorithm& algorithm, Level level, Spread spread);

/// Keeps the number of segments in a call in the hundreds.
int most_units(Spread spread);

}  // namespace tutti::test
