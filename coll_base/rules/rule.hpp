// The one rule model that every format is read into.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "coll_base/catalogue.hpp"
#include "coll_base/cpu.hpp"

namespace tutti {

/// Both ends are included.
struct Interval {
  std::uint64_t first = 0;
  std::uint64_t last = unbounded;

  bool operator==(const Interval&) const = default;
};

/// The values that a key accepts, sorted and disjoint. No interval at all means that the key was not given.
using Values = std::vector<Interval>;

inline bool accepts(const Values& values, std::uint64_t value) {
  return values.empty() || std::any_of(values.begin(), values.end(), [value](const Interval& interval) {
           return interval.first <= value && value <= interval.last;
         });
}

/// What the rules made from one line have in common.
struct Conditions {
  Values nodes{};
  Values ppn{};
  Values ranks{};
  Values bytes{};
  Values total{};

  bool operator==(const Conditions&) const = default;
};

struct Origin {
  /// A file name, or the name of the parameter or info key.
  std::shared_ptr<const std::string> source;
  int line = 0;  ///< 0 where the source has no lines

  std::string spell() const { return line == 0 ? *source : *source + ':' + std::to_string(line); }
};

/// A line that names several collectives gives one rule for each.
struct Rule {
  const Algorithm* algorithm = nullptr;
  Parameters parameters{};  ///< with the presets filled in
  Level level = Level::whole;
  EnumSet<Mode> modes = every_mode;
  std::shared_ptr<const Conditions> conditions;
  Origin origin;
  EnumSet<Cpu> cpus = every_cpu;
  /// The rule at `origin` says `auto`, and this is one of its candidates. It lasts as long as the process.
  bool is_candidate = false;

  Collective collective() const { return algorithm->collective; }
  /// "site.rules:3", or "auto, site.rules:3".
  std::string provenance() const { return (is_candidate ? "auto, " : "") + origin.spell(); }
};

/// In order of precedence.
using Rules = std::vector<Rule>;

}  // namespace tutti
