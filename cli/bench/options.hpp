// What `tutti bench` and the peer program are asked to do.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/bench/cell.hpp"

namespace tutti::bench {

/// Open MPI refuses a longer info value.
inline constexpr std::size_t longest_inline_rules = 255;
inline constexpr Bytes default_memory = Bytes{512} << 20;

enum class Format : std::uint8_t { table, csv, json };

inline bool is_served_by_tutti(const std::string& contender) {
  return contender == "tutti" || contender == "repeated";
}

struct Options {
  std::vector<Cell> cells;  ///< sorted
  Variation variation;
  std::vector<std::string> contenders;  ///< "stock", "control", "tutti" and "repeated"
  std::vector<std::string> rules;       ///< each makes one more contender
  double cell_ms = 20;
  int fewest_rounds = 3;
  int most_rounds = 1000;
  double longest_call_ms = 500;
  Bytes memory = default_memory;
  Format format = Format::table;
  std::string output;
};

}  // namespace tutti::bench
