// What one source of rules may hold. All are far above real use; docs/rules.md states them.
#pragma once

#include <cstddef>

namespace tutti::limits {

inline constexpr std::size_t file_bytes = std::size_t{64} << 20;
/// A line gives one rule for each collective and level that it names.
inline constexpr std::size_t rules = 2'000'000;
/// Numbers of a counted file, values of a JSON file, and ranges in all conditions.
inline constexpr std::size_t items = 4'000'000;
/// Later rules are used, but not searched for ones that no call can reach.
inline constexpr std::size_t linted_rules = 120'000;
inline constexpr std::size_t json_depth = 32;
/// Reading stops after this many errors. Further warnings are only counted.
inline constexpr std::size_t messages = 100;

}  // namespace tutti::limits
