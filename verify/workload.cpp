#include "verify/workload.hpp"

#include <algorithm>
#include <format>
#include <numeric>
#include <random>
#include <stdexcept>

namespace tutti {
namespace {

/// The finaliser of SplitMix64: a generator's state would be too dear for each block.
std::uint64_t hash_of(const Workload& workload, int first, int second) {
  std::uint64_t hash = workload.block_seed + 0x9e3779b97f4a7c15 * (std::uint64_t{1} * first << 32 | second);
  hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9;
  hash = (hash ^ hash >> 27) * 0x94d049bb133111eb;
  return hash ^ hash >> 31;
}

/// The size of the block that goes from one rank to another; both work it out for themselves.
Bytes block_size(const Workload& workload, int from, int to) {
  if (workload.block_seed == 0 || !is_irregular(workload.collective)) return workload.bytes;
  // In place, a pair of ranks swaps equal amounts.
  if (workload.in_place && from > to) std::swap(from, to);
  const std::uint64_t hash = hash_of(workload, from, to);
  const std::uint64_t empty_eighths = workload.block_seed % 8;
  return hash % 8 < empty_eighths ? 0 : hash / 8 % (2 * workload.bytes / workload.unit + 1) * workload.unit;
}

/// Back to back in rank order, or with a seed, in any order, with some gaps, from a negative offset.
template <class SizeOf>
std::vector<Block> lay_out(int ranks, std::uint64_t seed, const SizeOf& size_of) {
  std::vector<int> order(ranks);
  std::iota(order.begin(), order.end(), 0);
  std::minstd_rand random(seed);
  const bool shuffled = seed != 0 && random() % 4 != 0;
  if (shuffled) std::shuffle(order.begin(), order.end(), random);
  std::vector<Block> blocks(ranks);
  Offset offset = shuffled ? -ranks : 0;
  for (const int rank : order) {
    blocks[rank] = {offset, size_of(rank)};
    offset += static_cast<Offset>(blocks[rank].size + (shuffled ? random() % 2 : 0));
  }
  return blocks;
}

/// A rank's destinations, or else its sources. A drawn topology has edges of a few lengths, which may be
/// equal or 0. Some are missing, and some of those leave an MPI_PROC_NULL.
std::vector<int> neighbours_of(const Workload& workload, int ranks, int rank, bool is_outward) {
  if (!is_neighbourhood(workload.collective)) return {};
  if (workload.block_seed == 0) return ring_neighbours(rank, ranks);
  std::vector<int> neighbours;
  for (int edge = 0; std::cmp_less(edge, workload.block_seed % 7); ++edge) {
    const auto length = static_cast<int>(hash_of(workload, ranks, edge) % ranks);
    const int other = wrap(is_outward ? rank + length : rank - length, ranks);
    const std::uint64_t fate = hash_of(workload, is_outward ? rank : other, ranks + edge) % 8;
    if (fate != 0) neighbours.push_back(fate == 1 ? -1 : other);
  }
  return neighbours;
}

void lay_out_edges(Call& call, const Workload& workload, int ranks, int rank, std::uint64_t seed) {
  const bool is_one_block = sends_one_block(call.collective);
  const auto size_of = [&](int from, int to) {
    return from < 0 || to < 0 ? workload.bytes : block_size(workload, from, is_one_block ? from : to);
  };
  const std::vector<int> sources = neighbours_of(workload, ranks, rank, false);
  const std::vector<int> destinations = neighbours_of(workload, ranks, rank, true);
  call.outputs =
      lay_out(static_cast<int>(sources.size()), seed, [&](int edge) { return size_of(sources[edge], rank); });
  call.inputs = is_one_block ? std::vector(destinations.size(), Block{0, size_of(rank, rank)})
                             : lay_out(static_cast<int>(destinations.size()), 2 * seed,
                                       [&](int edge) { return size_of(rank, destinations[edge]); });
}

bool may_be_in_place(Collective collective, bool is_root) {
  using enum Collective;
  return !EnumSet{barrier, bcast, reduce_scatter, reduce_scatter_block}.contains(collective) &&
         !is_neighbourhood(collective) && (is_root || !is_rooted(collective));
}

}  // namespace

void check_shape(const Shape& shape) {
  const std::int64_t ppn = shape.ppn;
  if (shape.nodes < 1 || ppn < 1 || shape.ranks < ppn + shape.nodes - 1 || shape.ranks > ppn * shape.nodes) {
    throw std::invalid_argument(std::format("nodes={} ppn={} means {} to {} ranks, not {}", shape.nodes, ppn,
                                            ppn + shape.nodes - 1, ppn * shape.nodes, shape.ranks));
  }
}

Layout layout_of(const Shape& shape) {
  check_shape(shape);
  // Deals the ranks in turn, but keeps enough back to fill the first node.
  std::vector<std::uint32_t> node_ids;
  for (int round = 0, for_others = shape.ranks - shape.ppn; round < shape.ppn; ++round) {
    node_ids.push_back(0);
    for (int node = 1; node < shape.nodes && for_others > 0; ++node, --for_others) node_ids.push_back(node);
  }
  if (shape.consecutive) std::sort(node_ids.begin(), node_ids.end());
  return Layout(node_ids);
}

Call call_of(const Workload& workload, int ranks, int rank) {
  const Collective collective = workload.collective;
  Call call{.collective = collective,
            .mode = workload.mode,
            .in_place = workload.in_place && may_be_in_place(collective, rank == workload.root),
            .commutative = workload.commutative,
            .root = is_rooted(collective) ? workload.root : 0,
            .bytes = collective == Collective::barrier ? 0 : workload.bytes,
            .gap = workload.in_place ? 0 : workload.gap,
            .unit = workload.unit,
            .is_reproducible = workload.is_reproducible};
  // Displacements differ from rank to rank, and between the input and the output.
  const std::uint64_t seed = workload.block_seed * (2 * static_cast<std::uint64_t>(rank) + 1);
  if (is_neighbourhood(collective)) lay_out_edges(call, workload, ranks, rank, seed);
  if (is_neighbourhood(collective) || !is_irregular(collective)) return call;
  if (is_alltoall(collective)) {
    call.bytes = 0;
    call.outputs = lay_out(ranks, seed, [&](int peer) { return block_size(workload, peer, rank); });
    if (call.in_place) return call;
    call.inputs = lay_out(ranks, 2 * seed, [&](int peer) { return block_size(workload, rank, peer); });
    return call;
  }
  const auto size_of = [&](int owner) { return block_size(workload, owner, owner); };
  call.bytes = size_of(rank);
  if (collective == Collective::reduce_scatter) {
    call.inputs = lay_out(ranks, 0, size_of);
  } else if (collective == Collective::allgatherv || rank == call.root) {
    (collective == Collective::scatterv ? call.inputs : call.outputs) = lay_out(ranks, seed, size_of);
  }
  return call;
}

Neighbourhood neighbourhood_of(const Workload& workload, int ranks, int rank) {
  return {rank, neighbours_of(workload, ranks, rank, false), neighbours_of(workload, ranks, rank, true),
          false};
}

std::optional<Workload> announcement_of(const Layout& layout, const Workload& workload) {
  if (workload.collective != Collective::bcast ||
      !Participant(layout, workload, workload.root).schedule.announces_size()) {
    return std::nullopt;
  }
  Workload announcement = workload;
  announcement.bytes = sizeof(Bytes);
  return announcement;
}

}  // namespace tutti
