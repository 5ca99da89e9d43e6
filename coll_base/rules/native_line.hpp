// One rule of the native language, parsed but not yet looked up in the catalogue.
#pragma once

#include <array>
#include <optional>

#include "coll_base/rules/reading.hpp"

namespace tutti {

struct NativeLine {
  struct Target {
    EnumSet<Mode> modes;  ///< none if the collective is not named
    Span name;
  };
  struct Setting {
    Span text;
    std::uint64_t value;
  };

  Span text;
  bool every_collective = false;
  std::array<Target, all_collectives.size()> targets{};
  Conditions conditions;
  Span size_key;  ///< `bytes` or `total`, if one is given
  EnumSet<Mode> modes = every_mode;
  EnumSet<Level> levels{Level::whole};
  EnumSet<Cpu> cpus = every_cpu;
  Span algorithm;
  std::array<std::optional<Setting>, all_parameters.size()> settings{};
};

/// Adds a rule for each collective and level of the line.
void add_rules(NativeLine line, Reading& reading);

/// Says why the collective has no such algorithm, and what may have been meant.
std::string explain_unknown_algorithm(Collective collective, Level level, std::string_view written);

}  // namespace tutti
