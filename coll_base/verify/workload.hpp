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

/// Throws std::invalid_argument if no layout has the shape.
void check_shape(const Shape& shape);

/// The first node is full and the others share the rest evenly. Ranks that are not consecutive go
/// round-robin.
Layout layout_of(const Shape& shape);

inline Layout consecutive_layout(int nodes, int ppn, int ranks) { return layout_of({nodes, ppn, ranks}); }

Call call_of(const Workload& workload, int ranks, int rank);

/// A rank's schedules. Where there is a count exchange, it runs first.
struct RankSchedules {
  std::optional<Schedule> count_exchange;
  Schedule main;
};

/// Makes the schedules of one node's members, with the counts that they would exchange.
class NodePlanner {
 public:
  /// `domains` is empty, or has one entry per member.
  NodePlanner(const Layout& layout, int node, const Workload& workload, std::span<const Domain> domains = {})
      : layout_(layout), node_(node), workload_(workload), domains_(domains) {}

  RankSchedules schedules_of(int index);

 private:
  Schedule first_schedule_of(int index) const;

  const Layout& layout_;
  int node_;
  const Workload& workload_;
  std::span<const Domain> domains_;
  std::vector<std::uint32_t> counts_;
};

/// The memory and the time that it takes to make these schedules, in steps.
std::uint64_t weight_of(const RankSchedules& schedules);

/// By rank, or nothing if their weight exceeds the budget.
std::optional<std::vector<RankSchedules>> all_schedules(const Layout& layout, const Workload& workload,
                                                        std::uint64_t step_budget,
                                                        std::span<const Domain> domains = {});

}  // namespace tutti
