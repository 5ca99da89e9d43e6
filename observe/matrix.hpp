// Who sent how much to whom. Only pairs that talked take room.
#pragma once

#include <cstdint>
#include <vector>

#include "coll_base/collective.hpp"

namespace tutti::profile {

struct Flow {
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  Bytes bytes = 0;
  std::uint64_t messages = 0;  ///< a piece in shared memory counts as one for each reader

  bool operator==(const Flow&) const = default;
};

/// Sorts the flows, and adds up those between the same pair.
void combine_flows(std::vector<Flow>& flows);

class Matrix {
 public:
  /// Room for 100,000 ranks with 20 peers each. All-to-all traffic would need 10^10.
  static constexpr std::size_t most_flows = std::size_t{1} << 21;

  Matrix() = default;
  /// The grain is a power of two.
  explicit Matrix(std::vector<Flow> flows, std::uint32_t grain = 1);

  /// Sorted. An end stands for `grain` neighbouring ranks or nodes, and is the first of them.
  const std::vector<Flow>& flows() const { return flows_; }
  std::uint32_t grain() const { return grain_; }

  /// The grain doubles until the sum has at most `limit` flows.
  void add(const Matrix& other, std::size_t limit = most_flows);
  bool operator==(const Matrix&) const = default;

 private:
  void round_to_grain();

  std::vector<Flow> flows_;
  std::uint32_t grain_ = 1;
};

}  // namespace tutti::profile
