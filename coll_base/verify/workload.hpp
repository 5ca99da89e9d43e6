// One collective call as the whole communicator makes it, and each rank's view of it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "coll_base/schedule.hpp"

namespace tutti {

struct Workload {
  Collective collective{};
  Decision decision{};  ///< not `stock`
  Bytes bytes = 0;      ///< the vector, or one block; a multiple of `unit`
  Bytes unit = 1;
  int root = 0;
  bool in_place = false;
  bool commutative = true;
  /// Unless 0, it scatters the sizes of an irregular collective's blocks from nothing to twice `bytes`, and
  /// shuffles their displacements.
  std::uint64_t block_seed = 0;
};

/// `ranks` ranks in runs of at most `ppn` on `nodes` nodes. The first node is full, and the others share the
/// rest evenly. Throws std::invalid_argument if there is no such layout.
Layout consecutive_layout(int nodes, int ppn, int ranks);

Call call_of(const Workload& workload, int ranks, int rank);

/// A rank's schedules. Where there is a count exchange, it runs first.
struct RankSchedules {
  std::optional<Schedule> count_exchange;
  Schedule main;
};

/// The schedules of a node's members. `domains` is empty, or has one entry per member.
std::vector<RankSchedules> schedules_on(const Layout& layout, int node, const Workload& workload,
                                        std::span<const Domain> domains = {});

}  // namespace tutti
