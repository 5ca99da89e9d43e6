#include "cli/bench/cell.hpp"

#include <limits>

namespace tutti::bench {

bool fits(const Cell& cell, const Variation& variation, int ranks, Bytes memory) {
  constexpr double largest_int = std::numeric_limits<int>::max();
  const auto bytes = static_cast<double>(cell.bytes) * (variation.varies ? 2 : 1);
  const double spread = variation.strided ? 2 : 1;
  const double larger = is_vector(cell.collective)
                            ? bytes
                            : bytes * (is_neighbourhood(cell.collective) ? std::min(ranks, 4) : ranks);
  const double smaller = is_personalised(cell.collective) ? larger : bytes;
  const double buffers = calls_per_sample(cell, variation) * spread * (larger + smaller);
  if (buffers + static_cast<double>(variation.evicted) > static_cast<double>(memory)) return false;
  // Only alltoallw's displacements are in bytes.
  if (cell.collective == Collective::alltoallw) return larger * spread <= largest_int;
  return larger / static_cast<double>(element_size(cell.bytes)) <= largest_int;
}

}  // namespace tutti::bench
