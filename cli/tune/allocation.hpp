// The layouts that can be cut out of a job.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "coll_base/layout.hpp"

namespace tutti::tune {

class Allocation {
 public:
  /// The seat of each rank of the job.
  explicit Allocation(std::vector<Seat> seats);

  int nodes() const { return static_cast<int>(capacities_.size()); }
  int ppn() const;

  /// Each number of nodes with each ppn, as far as the nodes hold that many. An empty list stands for the
  /// powers of two and the most there is. Throws std::invalid_argument for a number that does not fit.
  std::vector<Shape> shapes(std::span<const int> node_counts, std::span<const int> ppns) const;

  /// The ranks of the job that make up this shape, rank 0 among them. Empty if it does not fit.
  std::vector<int> members(const Shape& shape) const;
  /// Those, and up to `count` - 1 more groups of the same shape out of the remaining ranks.
  std::vector<std::vector<int>> siblings(const Shape& shape, int count) const;
  Layout layout_of(const Shape& shape) const;

 private:
  std::vector<int> filled(int nodes, int ppn) const;

  std::vector<Seat> seats_;
  std::vector<int> capacities_;
};

}  // namespace tutti::tune
