// The catalogue's contents, and the parameters that its entries share.
#pragma once

#include <vector>

#include "coll_base/catalogue.hpp"

namespace tutti::entries {

using Entries = std::vector<Algorithm>;
using Specs = std::vector<ParameterSpec>;

inline constexpr Bytes kib = 1024;
inline constexpr Bytes largest_size = Bytes{1} << 40;
inline constexpr std::uint64_t largest_count = 1 << 20;
inline constexpr EnumSet<Need> commutative{Need::commutative};
inline constexpr EnumSet<Need> two_ranks{Need::two_ranks};
inline constexpr EnumSet<Level> whole_only{Level::whole};

inline ParameterSpec segment(Bytes preset, std::string_view meaning = "bytes in a segment; 0 is one piece") {
  return {Parameter::segment, preset, 0, largest_size, meaning};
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
inline constexpr ParameterSpec single_copy{
    Parameter::single_copy, 0, 0, largest_size,
    "pieces of this size or more are read from the other process in one copy; 0 is never"};

inline Specs segmented(Specs others = {}) {
  others.insert(others.end(), {segment(0), window()});
  return others;
}

/// Leaves out the ids of a collective that shares its algorithms with another.
inline StockName only_if(bool has, StockName name) { return has ? name : StockName{}; }

// movement.cpp
Entries allgather_entries(bool is_regular);
Entries alltoall_entries(Collective collective);
Entries barrier_entries();
Entries bcast_entries();
Entries gather_or_scatter_entries(bool gathers, bool is_regular);

// reductions.cpp
Entries allreduce_entries();
Entries reduce_entries();
Entries reduce_scatter_entries(bool is_regular);
Entries scan_entries();

// hierarchical.cpp
void add_shm_entries(Entries& entries, Collective collective);
void add_han_entries(Entries& entries, Collective collective);

}  // namespace tutti::entries
