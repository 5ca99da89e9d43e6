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

struct CallBuffers {
  std::byte* send;
  std::byte* receive;  ///< bcast uses only this
  int root;
  bool in_place;
};

class Workload {
 public:
  Workload(const Cell& cell, const Variation& variation, int rank, int ranks, Memory& memory);

  Bytes element() const { return element_; }
  Bytes extent() const { return extent_; }
  /// Elements in the vector, or in this rank's own block.
  int count() const { return counts_[rank_]; }
  const std::vector<int>& counts() const { return counts_; }
  const std::vector<int>& displacements() const { return displacements_; }
  const std::vector<CallBuffers>& calls() const { return calls_; }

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

  void lay_out();
  void add_reduction(const CallBuffers& call);
  void add_movement(const CallBuffers& call);
  Region block(std::byte* buffer, int index, std::size_t phase) const;
  Region own_block(std::byte* buffer, std::size_t phase) const;
  std::size_t all_blocks() const;

  Cell cell_;
  Variation variation_;
  int rank_;
  int ranks_;
  Memory& memory_;
  Bytes element_;
  Bytes extent_;
  Pattern sent_;
  Pattern expected_;
  std::vector<int> counts_;
  std::vector<int> displacements_;
  std::vector<CallBuffers> calls_;
  std::vector<Region> inputs_;
  std::vector<Region> outputs_;
  std::size_t epoch_ = 0;
};

}  // namespace tutti::bench
