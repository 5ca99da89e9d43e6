// Test data that is written and checked at the speed of memcpy.
//
// All data is one cycle of pseudo-random elements, entered at a phase that depends on the sender, the
// receiver and the call. A reduction's result is a cycle of the same length, which is worked out once.
#pragma once

#include <cstddef>
#include <vector>

#include "coll_base/collective.hpp"

namespace tutti::bench {

/// Adds `count` elements of `in` to those of `inout`, `extent` bytes apart. Single bytes are combined by
/// exclusive or, because Open MPI's 8-bit sums saturate on some processors.
void combine(Bytes element, Bytes extent, const std::byte* in, std::byte* inout, std::size_t count);

class Pattern {
 public:
  /// Elements of `element` bytes lie `extent` bytes apart, with zeros between them.
  Pattern(Bytes element, Bytes extent);

  static std::size_t phase_of(int sender, int receiver = 0);

  /// The reduction of what ranks 0 to `ranks` - 1 send.
  Pattern reduced_over(int ranks) const;

  void write(std::byte* data, std::size_t count, std::size_t phase) const;
  bool matches(const std::byte* data, std::size_t count, std::size_t phase) const;

 private:
  /// A prime, so that a block that lands a power of two away from its place does not match.
  static constexpr std::size_t period = 1021;

  const std::byte* at(std::size_t phase) const { return &cycles_[phase % period * extent_]; }
  void repeat_first_cycle();

  Bytes element_;
  Bytes extent_;
  std::vector<std::byte> cycles_;  ///< two, so that a whole cycle follows every phase
};

}  // namespace tutti::bench
