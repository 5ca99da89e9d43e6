#include "coll_base/neighbourhood.hpp"

#include <algorithm>

#include "coll_base/region.hpp"

namespace tutti {

Neighbourhood::Neighbourhood(int own_rank, std::span<const int> sources, std::span<const int> destinations,
                             bool is_cartesian)
    : input_blocks(static_cast<int>(destinations.size())), output_blocks(static_cast<int>(sources.size())) {
  std::vector<int> to_itself;
  std::vector<int> ranks;
  for (int block = 0; block < input_blocks; ++block) {
    const int rank = destinations[block];
    if (rank == own_rank) to_itself.push_back(block);
    if (rank == own_rank || rank < 0) continue;
    sends.push_back({rank, block});
    ranks.push_back(rank);
  }
  std::ranges::sort(ranks);
  sends_twice_to_a_rank = std::ranges::adjacent_find(ranks) != ranks.end();

  for (int turn = 0; turn < output_blocks; ++turn) {
    // What is sent to the left arrives from the right. That matters in a ring of one or two ranks, where both
    // sides are the same rank.
    const int block = is_cartesian ? turn ^ 1 : turn;
    const int rank = sources[block];
    if (rank == own_rank && loops.size() < to_itself.size())
      loops.push_back({to_itself[loops.size()], block});
    if (rank != own_rank && rank >= 0) receives.push_back({rank, block});
  }
}

std::vector<int> ring_neighbours(int rank, int ranks) {
  std::vector<int> neighbours;
  for (const int step : {-1, 1, -2, 2}) {
    const int other = wrap(rank + step, ranks);
    if (other != rank && !std::ranges::contains(neighbours, other)) neighbours.push_back(other);
  }
  return neighbours;
}

}  // namespace tutti
