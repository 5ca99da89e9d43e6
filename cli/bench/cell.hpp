// What one measurement times.
#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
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
  bool sparse = false;
  bool fresh_buffers = false;
  bool varies = false;  ///< each call has sizes of its own
  std::uint64_t seed = 1;
  Bytes evicted = 0;  ///< written before each sample, to push everything else out of the caches
  bool cycles = false;
  bool splits = false;
  int lifetime = 1;       ///< calls on a communicator that cycles or is split
  int communicators = 1;  ///< live ones, which take the calls in turn
  int outstanding = 1;
  double overlap_us = 0;
  int polls = 0;
  int batch = 0;  ///< calls in one sample; 0 chooses by size
  std::optional<int> root{};

  bool makes_communicators() const { return cycles || splits; }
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
  // After the first call, caches are no longer cold.
  const bool is_batched =
      cell.bytes <= largest_batched && !variation.makes_communicators() && variation.evicted == 0;
  const int wanted = std::max(variation.batch > 0 ? variation.batch : (is_batched ? small_batch : 1),
                              variation.communicators);
  // At most one of the two is above 1.
  const int group = variation.outstanding * variation.lifetime;
  return (wanted + group - 1) / group * group;
}

/// Whether no rank's buffers exceed `memory`, and counts and displacements fit MPI's `int`.
bool fits(const Cell& cell, const Variation& variation, int ranks, Bytes memory);

/// The size of the widest element (double, unsigned or byte) that divides the cell's size.
constexpr Bytes element_size(Bytes bytes) {
  if (bytes % sizeof(double) == 0) return sizeof(double);
  return bytes % sizeof(unsigned) == 0 ? sizeof(unsigned) : 1;
}

}  // namespace tutti::bench
