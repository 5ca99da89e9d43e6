// Each file of algorithms adds its entries to the catalogue. These are the parameters that they share.
#pragma once

#include <vector>

#include "coll_base/catalogue.hpp"

namespace tutti::algorithms {

using Entries = std::vector<Algorithm>;
using Specs = std::vector<ParameterSpec>;

Entries circulant_entries(Collective collective);
Entries composed_entries(Collective collective);
Entries direct_entries(Collective collective);
Entries neighbourhood_entries(Collective collective);
Entries node_chain_entries(Collective collective);
Entries on_node_entries(Collective collective);
Entries ordered_entries(Collective collective);
Entries recursive_entries(Collective collective);
Entries ring_entries(Collective collective);
Entries scan_entries(Collective collective);
Entries shm_entries(Collective collective);
Entries tree_entries(Collective collective);

/// Completes the entry of an algorithm for one node.
Algorithm shm_entry(Collective collective, Algorithm entry, bool has_segment_for_all_blocks);

inline constexpr Bytes kib = 1024;
inline constexpr Bytes largest_size = Bytes{1} << 40;
inline constexpr std::uint64_t largest_count = 1 << 20;
inline constexpr EnumSet<Need> commutative_only{Need::commutative};
inline constexpr EnumSet<Need> two_ranks{Need::two_ranks};
inline constexpr EnumSet<Level> whole_only{Level::whole};

inline ParameterSpec segment(Bytes preset, std::string_view meaning = "bytes in a segment; 0 is one piece") {
  return {Parameter::segment, preset, 0, largest_size, meaning};
}
inline ParameterSpec segment_per_message(Bytes preset) {
  return segment(preset, "bytes in one message; 0 is one piece");
}
inline ParameterSpec window(std::uint64_t preset = max_window) {
  return {Parameter::window, preset, 1, max_window, "segments in flight"};
}
inline ParameterSpec radix(std::uint64_t preset) {
  return {Parameter::radix, preset, 2, largest_count, "ranks that meet in one round"};
}
inline ParameterSpec requests(std::uint64_t preset) {
  return {Parameter::requests, preset, 0, largest_count, "messages in flight; 0 is no limit"};
}
inline constexpr ParameterSpec fanout{Parameter::fanout, 4, 1, 32, "number of chains"};
inline constexpr ParameterSpec announce{
    Parameter::announce, 0, 0, 1, "1: the root first tells its size, so that receivers may name more room"};
inline constexpr ParameterSpec eager{
    Parameter::eager, 0, 0, 1, "1: between nodes, even long messages go in pieces that need no handshake"};
inline constexpr ParameterSpec ordered{
    Parameter::ordered, 0, 0, 1, "1: combine operands along the fixed tree, as the ordered algorithms do"};
inline ParameterSpec stretch(bool preset) {
  return {Parameter::stretch, preset, 0, 1,
          "1: a nonblocking or persistent call has at most 4 segments, all in flight"};
}
inline constexpr ParameterSpec single_copy{
    Parameter::single_copy, 0, 0, largest_size,
    "pieces of this size or more are read from the other process in one copy; 0 is never"};

inline Specs segmented(Specs others = {}) {
  others.insert(others.end(), {segment(0), window()});
  return others;
}

/// For Algorithm::is_direct.
inline bool unless_segmented(const Parameters& parameters, int /*ranks*/) {
  return parameters[Parameter::segment] == 0;
}

/// Leaves out the ids of a collective that shares its algorithms with another.
inline StockName only_if(bool has, StockName name) { return has ? name : StockName{}; }

}  // namespace tutti::algorithms
