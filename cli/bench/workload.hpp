// One rank's buffers for a cell: what goes in, and what must come out. Every call of a sample has buffers of
// its own, so that each reads newly written data and each result is checked.
#pragma once

#include <cstddef>
#include <vector>

#include "cli/bench/cell.hpp"
#include "cli/bench/pattern.hpp"

namespace tutti::bench {

/// It outlives a cell, so that its pages are faulted in once.
using Memory = std::vector<std::byte>;

/// In elements, for one call on this rank.
struct BlockSizes {
  int own = 0;  ///< the vector, or this rank's block
  std::vector<int> counts{};
  std::vector<int> displacements{};
  std::vector<int> byte_displacements{};   ///< for alltoallw
  std::vector<long> wide_displacements{};  ///< for neighbor_alltoallw

  std::size_t total() const {
    return counts.empty() ? 0 : static_cast<std::size_t>(displacements.back()) + counts.back();
  }
};

struct CallBuffers {
  std::byte* send;
  std::byte* receive;  ///< bcast uses only this
  int root;
  bool in_place;
  const BlockSizes* sizes;
};

class Workload {
 public:
  Workload(const Cell& cell, const Variation& variation, int rank, int ranks, Memory& memory);

  Bytes element() const { return element_; }
  Bytes extent() const { return extent_; }
  const std::vector<CallBuffers>& calls() const { return calls_; }

  /// For sizes that vary: gives each call new ones, which depend only on the seed, the cell and `draw`.
  void draw_sizes(std::uint64_t draw);
  /// Moves all buffers to newly allocated memory.
  void reallocate();
  /// Writes other inputs than last time, so that a stale result is a wrong one.
  void rewrite();
  bool results_are_right() const;

 private:
  struct Region {
    std::byte* data;
    std::size_t count;
    std::size_t phase;
  };

  BlockSizes sizes_of(const std::vector<int>& by_rank) const;
  void lay_out();
  void add_reduction(const CallBuffers& call);
  void add_movement(const CallBuffers& call);
  Region block(std::byte* buffer, int index, std::size_t phase) const;
  Region own_block(std::byte* buffer, std::size_t phase) const;

  Cell cell_;
  Variation variation_;
  int rank_;
  int ranks_;
  std::vector<int> peers_;  ///< the ranks that have a block
  Memory& memory_;
  Bytes element_;
  Bytes extent_;
  Pattern sent_;
  Pattern expected_;
  /// Buffers have room for these. Unless sizes vary, they are those of every call.
  BlockSizes largest_;
  std::vector<BlockSizes> drawn_;
  std::vector<CallBuffers> calls_;
  std::vector<Region> inputs_;
  std::vector<Region> outputs_;
  std::size_t epoch_ = 0;
};

}  // namespace tutti::bench
