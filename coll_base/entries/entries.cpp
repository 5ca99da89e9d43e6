#include "coll_base/entries/entries.hpp"

#include <array>

namespace tutti::entries {
namespace {

Entries flat_entries(Collective collective) {
  const bool is_regular = !is_irregular(collective);
  switch (collective) {
    using enum Collective;
    case allgather:
    case allgatherv: return allgather_entries(is_regular);
    case allreduce: return allreduce_entries();
    case alltoall:
    case alltoallv:
    case alltoallw: return alltoall_entries(collective);
    case barrier: return barrier_entries();
    case bcast: return bcast_entries();
    case exscan:
    case scan: return scan_entries();
    case gather:
    case gatherv: return gather_or_scatter_entries(true, is_regular);
    case reduce: return reduce_entries();
    case reduce_scatter:
    case reduce_scatter_block: return reduce_scatter_entries(is_regular);
    case scatter:
    case scatterv: return gather_or_scatter_entries(false, is_regular);
  }
  return {};
}

Entries entries_of(Collective collective) {
  Entries entries = flat_entries(collective);
  add_shm_entries(entries, collective);
  add_han_entries(entries, collective);
  entries.push_back({.name = "stock",
                     .summary = "hand the call to the component underneath, faults and all",
                     .levels = whole_only});
  for (Algorithm& entry : entries) entry.collective = collective;
  return entries;
}

}  // namespace
}  // namespace tutti::entries

namespace tutti {

std::span<const Algorithm> algorithms_of(Collective collective) {
  // Never destroyed: a program may call MPI from an exit handler.
  static const auto& catalogue = *new auto([] {
    std::array<entries::Entries, all_collectives.size()> all;
    for (const Collective each : all_collectives) all[index_of(each)] = entries::entries_of(each);
    return all;
  }());
  return catalogue[index_of(collective)];
}

}  // namespace tutti
