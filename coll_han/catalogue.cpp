// Puts the catalogue together from the entries that each file of algorithms has.
#include <algorithm>
#include <array>

#include "coll_han/han.hpp"

namespace tutti {
namespace {

/// Links carry as much one way as the other.
constexpr bool is_two_way(Collective collective) {
  using enum Collective;
  return !is_rooted(collective) && !EnumSet{barrier, scan, exscan}.contains(collective);
}

algorithms::Entries entries_of(Collective collective) {
  using namespace algorithms;  // NOLINT(google-build-using-namespace): it names one function of each file
  Entries entries = is_neighbourhood(collective) ? neighbourhood_entries(collective) : Entries();
  for (const auto family :
       {tree_entries, composed_entries, direct_entries, ring_entries, recursive_entries, circulant_entries,
        ordered_entries, scan_entries, shm_entries, han::han_entries, node_chain_entries, on_node_entries}) {
    if (!is_neighbourhood(collective)) entries.append_range(family(collective));
  }
  // Stock's come first, in the order of their ids.
  std::ranges::stable_sort(entries, {},
                           [](const Algorithm& entry) { return static_cast<unsigned>(entry.tuned.id - 1); });
  entries.push_back(
      {.name = "auto",
       .summary = "start on the cost model's choice, measure while the job runs, and keep the fastest",
       .levels =
           is_neighbourhood(collective) ? whole_only : EnumSet{Level::whole, Level::intra, Level::inter},
       .is_auto = true});
  entries.push_back({.name = "stock",
                     .summary = "hand the call to the component underneath, faults and all",
                     .levels = whole_only});
  for (Algorithm& entry : entries) {
    entry.collective = collective;
    if (entry.find(Parameter::window) != nullptr)
      entry.parameters.push_back(stretch(entry.is_for_shared_memory || entry.has_stages));
    const bool sends_messages = entry.write != nullptr && !entry.is_for_shared_memory && !entry.has_stages;
    if (sends_messages && is_two_way(collective)) entry.parameters.push_back(eager);
  }
  return entries;
}

}  // namespace

std::span<const Algorithm> algorithms_of(Collective collective) {
  // Never destroyed: a program may call MPI from an exit handler.
  static const auto& catalogue = *new auto([] {
    std::array<algorithms::Entries, all_collectives.size()> all;
    for (const Collective each : all_collectives) all[index_of(each)] = entries_of(each);
    return all;
  }());
  return catalogue[index_of(collective)];
}

}  // namespace tutti
