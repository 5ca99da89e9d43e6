// Turns measurements into a rule file.
#pragma once

#include <string>

#include "cli/tune/measurements.hpp"

namespace tutti::tune {

struct TunedRules {
  std::string text;
  std::size_t count = 0;  ///< of lines with a rule
  std::vector<std::string> near_misses{};
};

/// Winners that this release's catalogue lacks are left out.
TunedRules rules_from(const Measurements& measurements);

}  // namespace tutti::tune
