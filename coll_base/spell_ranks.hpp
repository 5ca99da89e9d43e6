#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "coll_base/join.hpp"

namespace tutti {

/// "ranks 0-3, 8"
inline std::string spell_ranks(std::span<const std::uint32_t> ranks) {
  constexpr std::size_t most_listed = 8;
  std::vector<std::string> runs;
  std::size_t first = 0;
  for (std::size_t last = 0; first < ranks.size() && runs.size() < most_listed; first = ++last) {
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    runs.push_back(first == last ? std::to_string(ranks[first])
                                 : std::format("{}-{}", ranks[first], ranks[last]));
  }
  if (first < ranks.size()) runs.push_back(std::format("and {} more", ranks.size() - first));
  return std::format("rank{} {}", ranks.size() == 1 ? "" : "s", join(runs, ", "));
}

}  // namespace tutti
