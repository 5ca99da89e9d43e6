// One collective call as the whole communicator makes it, and each rank's view of it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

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
  /// shuffles their displacements. It also draws a topology, where there would be `ring_neighbours`.
  std::uint64_t block_seed = 0;
  Mode mode = Mode::blocking;
  Bytes gap = 0;  ///< see Call
  bool is_reproducible = false;
};

/// Throws std::invalid_argument if no layout has the shape.
void check_shape(const Shape& shape);

/// The first node is full and the others share the rest evenly. Ranks that are not consecutive go
/// round-robin.
Layout layout_of(const Shape& shape);

inline Layout consecutive_layout(int nodes, int ppn, int ranks) { return layout_of({nodes, ppn, ranks}); }

Call call_of(const Workload& workload, int ranks, int rank);
/// Empty for a global collective.
Neighbourhood neighbourhood_of(const Workload& workload, int ranks, int rank);

/// One rank's view of a workload. The layout must outlive it.
struct Participant {
  /// `domains` is empty, or has one entry for each member of the rank's node.
  Participant(const Layout& layout, const Workload& workload, int rank, std::span<const Domain> domains = {})
      : site(layout, rank, domains),
        call(call_of(workload, layout.shape().ranks, rank)),
        neighbourhood(neighbourhood_of(workload, layout.shape().ranks, rank)),
        schedule(site, call, workload.decision) {
    call.neighbourhood = &neighbourhood;
  }
  Participant(const Participant&) = delete;
  Participant& operator=(const Participant&) = delete;

  Site site;
  Call call;
  Neighbourhood neighbourhood;
  Schedule schedule;
};

/// The bcast of the root's size that runs before some bcasts.
std::optional<Workload> announcement_of(const Layout& layout, const Workload& workload);

}  // namespace tutti
