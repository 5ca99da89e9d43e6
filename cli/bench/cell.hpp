// What one measurement times.
#pragma once

#include <compare>
#include <optional>
#include <string>

#include "coll_base/collective.hpp"

namespace tutti::bench {

struct Cell {
  Collective collective{};
  Mode mode = Mode::blocking;
  Bytes bytes = 0;  ///< as in rules: the vector, or one block

  auto operator<=>(const Cell&) const = default;
};

/// Departures from the plain call on contiguous doubles.
struct Variation {
  bool in_place = false;
  bool strided = false;
  bool user_operation = false;
  bool uneven = false;
  bool fresh_buffers = false;
  bool new_communicator = false;
  int outstanding = 1;
  double overlap_us = 0;
  int polls = 0;
  int batch = 0;  ///< calls in one sample; 0 chooses by size
  std::optional<int> root{};
};

/// "allreduce", "iallreduce" or "allreduce_init".
inline std::string call_name(Collective collective, Mode mode) {
  const std::string name(name_of(collective));
  if (mode == Mode::blocking) return name;
  return mode == Mode::nonblocking ? 'i' + name : name + "_init";
}

/// Small calls are over in a few readings of the clock, and in less than the ranks' skew after a barrier, so
/// a sample holds several.
inline int calls_per_sample(const Cell& cell, const Variation& variation) {
  constexpr Bytes largest_batched = 4096;
  constexpr int small_batch = 16;
  const int chosen = cell.bytes <= largest_batched && !variation.new_communicator ? small_batch : 1;
  const int wanted = variation.batch > 0 ? variation.batch : chosen;
  return (wanted + variation.outstanding - 1) / variation.outstanding * variation.outstanding;
}

/// Whether no rank's buffers exceed `memory`, and counts and displacements fit MPI's `int`.
bool fits(const Cell& cell, const Variation& variation, int ranks, Bytes memory);

/// The size of the widest element (double, unsigned or byte) that divides the cell's size.
constexpr Bytes element_size(Bytes bytes) {
  if (bytes % sizeof(double) == 0) return sizeof(double);
  return bytes % sizeof(unsigned) == 0 ? sizeof(unsigned) : 1;
}

}  // namespace tutti::bench
