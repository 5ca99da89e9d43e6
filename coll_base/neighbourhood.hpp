// Whom one rank sends to and receives from in a neighbourhood collective.
#pragma once

#include <span>
#include <vector>

namespace tutti {

struct Neighbourhood {
  /// A negative rank is MPI_PROC_NULL: its block has a place in the buffer, but no message.
  Neighbourhood(int own_rank, std::span<const int> sources, std::span<const int> destinations,
                bool is_cartesian);

  struct Edge {
    int rank;
    int block;
  };
  /// An edge from the rank to itself.
  struct Loop {
    int input;
    int output;
  };

  int input_blocks;
  int output_blocks;
  /// Where two ranks have several edges, these match in order.
  std::vector<Edge> sends;
  std::vector<Edge> receives;
  std::vector<Loop> loops;
  bool sends_twice_to_a_rank = false;
};

/// The topology that benchmarks and estimates assume: the ranks one and two steps away in a ring, each once.
std::vector<int> ring_neighbours(int rank, int ranks);

}  // namespace tutti
