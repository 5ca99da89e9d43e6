#include "cli/bench/workload.hpp"

#include <algorithm>
#include <memory>
#include <numeric>
#include <ranges>

#include "coll_base/neighbourhood.hpp"
#include "coll_base/region.hpp"

namespace tutti::bench {
namespace {

using enum Collective;

/// Two cache lines, which some processors fetch as a pair.
constexpr std::size_t alignment = 128;

/// Never 0, because MPI refuses two buffers at one address.
constexpr std::size_t aligned(std::size_t size) {
  return std::max<std::size_t>((size + alignment - 1) / alignment, 1) * alignment;
}

constexpr bool sends_blocks(Collective collective) {
  return is_personalised(collective) ||
         EnumSet{reduce_scatter, reduce_scatter_block, scatter, scatterv}.contains(collective);
}

constexpr bool receives_blocks(Collective collective) {
  return is_alltoall(collective) || is_neighbourhood(collective) ||
         EnumSet{allgather, allgatherv, gather, gatherv}.contains(collective);
}

/// How many ranks, from rank 0 on, contribute to this rank's result.
int contributors(Collective collective, int rank, int ranks) {
  if (collective == scan) return rank + 1;
  if (collective == exscan) return rank;
  return is_reduction(collective) ? ranks : 1;
}

/// Uneven blocks are a half and one and a half of `count` in turn, which keeps the mean. In an alltoall both
/// ends of a pair get the same size, as MPI_IN_PLACE demands.
std::vector<int> block_counts(Collective collective, int count, bool uneven, int rank, int ranks) {
  std::vector<int> counts(ranks, count);
  if (!uneven || !is_irregular(collective)) return counts;
  const int paired = ranks - ranks % 2;
  if (is_personalised(collective) && rank >= paired) return counts;
  const int shift = is_personalised(collective) ? rank : 0;
  for (int peer = 0; peer < paired; ++peer)
    counts[peer] += (peer + shift) % 2 == 0 ? count / 2 : -(count / 2);
  return counts;
}

/// SplitMix64's number at `position`. Unlike the standard library's generators, it needs no steps to get
/// there.
constexpr std::uint64_t scrambled(std::uint64_t seed, std::uint64_t position) {
  std::uint64_t value = seed + (position + 1) * 0x9e3779b97f4a7c15;
  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27) * 0x94d049bb133111eb;
  return value ^ value >> 31;
}

/// Drawn counts range from a half to one and a half of `count`. Both ends are rounded up, so that even one
/// element varies.
constexpr int fewest_drawn(int count) { return (count + 1) / 2; }
constexpr int most_drawn(int count) { return count + fewest_drawn(count); }

/// Every rank draws the same for a block. In an alltoall, the two directions of a pair count as one block.
std::vector<int> drawn_counts(Collective collective, int count, std::uint64_t call_seed, int rank,
                              int ranks) {
  std::vector<int> counts(ranks);
  for (int peer = 0; peer < ranks; ++peer) {
    const std::uint64_t pair = std::uint64_t{1} * std::max(rank, peer) * ranks + std::min(rank, peer);
    const std::uint64_t block = !is_irregular(collective) ? 0 : (is_personalised(collective) ? pair : peer);
    counts[peer] = fewest_drawn(count) + static_cast<int>(scrambled(call_seed, block) % (count + 1U));
  }
  return counts;
}

}  // namespace

Workload::Workload(const Cell& cell, const Variation& variation, int rank, int ranks, Memory& memory)
    : cell_(cell),
      variation_(variation),
      rank_(rank),
      ranks_(ranks),
      peers_(is_neighbourhood(cell.collective) ? ring_neighbours(rank, ranks)
                                               : std::ranges::to<std::vector>(std::views::iota(0, ranks))),
      memory_(memory),
      element_(element_size(cell.bytes)),
      extent_(variation.strided ? 2 * element_ : element_),
      sent_(element_, extent_),
      expected_(sent_.reduced_over(contributors(cell.collective, rank, ranks))) {
  const int count = static_cast<int>(cell.bytes / element_);
  largest_ = sizes_of(block_counts(cell.collective, variation.varies ? most_drawn(count) : count,
                                   variation.uneven, rank, ranks));
  // The holes of a strided type are checked too, so they must start as zeros.
  if (variation.strided) memory_.clear();
  lay_out();
}

BlockSizes Workload::sizes_of(const std::vector<int>& by_rank) const {
  const auto count_of = [&](int peer) {
    if (!variation_.sparse || !is_irregular(cell_.collective)) return by_rank[peer];
    const bool is_partner = is_personalised(cell_.collective)
                                ? wrap(peer - rank_, ranks_) == 1 || wrap(rank_ - peer, ranks_) == 1
                                : peer % 4 == 1;
    return is_partner ? by_rank[peer] : 0;
  };
  BlockSizes sizes{.own = count_of(rank_), .displacements = std::vector<int>(peers_.size())};
  for (const int peer : peers_) sizes.counts.push_back(count_of(peer));
  if (!is_vector(cell_.collective))
    std::exclusive_scan(sizes.counts.begin(), sizes.counts.end(), sizes.displacements.begin(), 0);
  for (const int start : sizes.displacements) {
    if (cell_.collective == alltoallw) sizes.byte_displacements.push_back(start * static_cast<int>(extent_));
    if (cell_.collective == neighbor_alltoallw)
      sizes.wide_displacements.push_back(start * static_cast<long>(extent_));
  }
  return sizes;
}

void Workload::draw_sizes(std::uint64_t draw) {
  const std::uint64_t sample_seed = scrambled(scrambled(variation_.seed, cell_.bytes), draw);
  const int count = static_cast<int>(cell_.bytes / element_);
  drawn_.clear();
  for (std::size_t call = 0; call < calls_.size(); ++call)
    drawn_.push_back(
        sizes_of(drawn_counts(cell_.collective, count, scrambled(sample_seed, call), rank_, ranks_)));
  lay_out();
}

void Workload::lay_out() {
  const Collective collective = cell_.collective;
  const bool reduces_in_place = variation_.in_place && is_reduction(collective);
  const std::size_t sent = sends_blocks(collective) ? largest_.total() : largest_.own;
  const std::size_t received = receives_blocks(collective) ? largest_.total() : largest_.own;
  const std::size_t send_size = aligned(sent * extent_);
  const std::size_t call_size = send_size + aligned((reduces_in_place ? sent : received) * extent_);
  const int calls = calls_per_sample(cell_, variation_);

  const std::size_t needed = calls * call_size;
  if (memory_.size() < needed + alignment) memory_.assign(needed + alignment, std::byte{});
  void* start = memory_.data();
  std::size_t space = memory_.size();
  auto* next = static_cast<std::byte*>(std::align(alignment, needed, start, space));

  calls_.clear();
  inputs_.clear();
  outputs_.clear();
  for (int index = 0; index < calls; ++index, next += call_size) {
    // With a fixed root, a batch of rooted calls would pipeline and hide the latency.
    const int root = variation_.root.value_or(index * std::max(ranks_ / calls, 1) % ranks_);
    const bool in_place =
        variation_.in_place && !is_neighbourhood(collective) && (!is_rooted(collective) || root == rank_);
    const CallBuffers& call = calls_.emplace_back(
        CallBuffers{next, next + send_size, root, in_place, drawn_.empty() ? &largest_ : &drawn_[index]});
    if (is_reduction(collective)) {
      add_reduction(call);
    } else if (collective != barrier) {
      add_movement(call);
    }
  }
}

Workload::Region Workload::block(std::byte* buffer, int index, std::size_t phase) const {
  const BlockSizes& sizes = *calls_.back().sizes;
  return {buffer + sizes.displacements[index] * extent_, static_cast<std::size_t>(sizes.counts[index]),
          phase + calls_.size()};
}

Workload::Region Workload::own_block(std::byte* buffer, std::size_t phase) const {
  return {buffer, static_cast<std::size_t>(calls_.back().sizes->own), phase + calls_.size()};
}

void Workload::add_reduction(const CallBuffers& call) {
  Region& input =
      inputs_.emplace_back(own_block(call.in_place ? call.receive : call.send, Pattern::phase_of(rank_)));
  if (sends_blocks(cell_.collective)) input.count = call.sizes->total();
  if (cell_.collective == reduce && rank_ != call.root) return;
  if (cell_.collective == exscan && rank_ == 0) return;
  outputs_.push_back(own_block(call.receive, call.sizes->displacements[rank_]));
}

void Workload::add_movement(const CallBuffers& call) {
  const Collective collective = cell_.collective;
  const bool is_root = !is_rooted(collective) || rank_ == call.root;
  const auto phase = [collective](int sender, int receiver) {
    return Pattern::phase_of(sender, sends_blocks(collective) ? receiver : 0);
  };

  if (collective == bcast) {
    if (is_root) inputs_.push_back(own_block(call.receive, phase(rank_, 0)));
  } else if (sends_blocks(collective)) {
    std::byte* buffer = call.in_place && is_alltoall(collective) ? call.receive : call.send;
    for (int index = 0; is_root && index < std::ssize(peers_); ++index)
      inputs_.push_back(block(buffer, index, phase(rank_, peers_[index])));
  } else {
    inputs_.push_back(call.in_place ? block(call.receive, rank_, phase(rank_, 0))
                                    : own_block(call.send, phase(rank_, 0)));
  }

  if (receives_blocks(collective)) {
    for (int index = 0; is_root && index < std::ssize(peers_); ++index)
      outputs_.push_back(block(call.receive, index, phase(peers_[index], rank_)));
  } else if (collective == bcast || !call.in_place) {
    outputs_.push_back(own_block(call.receive, phase(call.root, rank_)));
  }
}

void Workload::reallocate() {
  // The old memory is held until the new is there, or the allocator would hand it out again.
  Memory old;
  old.swap(memory_);
  lay_out();
}

void Workload::rewrite() {
  epoch_ += calls_.size();
  for (const Region& input : inputs_) sent_.write(input.data, input.count, input.phase + epoch_);
}

bool Workload::results_are_right() const {
  return std::all_of(outputs_.begin(), outputs_.end(), [this](const Region& output) {
    return expected_.matches(output.data, output.count, output.phase + epoch_);
  });
}

}  // namespace tutti::bench
