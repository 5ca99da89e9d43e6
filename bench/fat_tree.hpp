// A fat tree in SimGrid, on which flows share every link that they cross.
#pragma once

#include "verify/replay.hpp"

namespace tutti::bench {

/// 16 nodes on each of 16 leaf switches, under 16 spines.
inline constexpr int fat_tree_nodes = 256;

/// A `Simulator`. SimGrid has one platform per process, so the links are those of the first call's machine.
double replay_on_fat_tree(const Layout& layout, const Scripts& scripts, const Machine& machine,
                          std::uint64_t segments);

}  // namespace tutti::bench
