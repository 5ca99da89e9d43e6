#include "coll_base/layout.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <memory_resource>
#include <numeric>
#include <tuple>

namespace tutti {
namespace {

/// One bit per node in use. It numbers those nodes densely without a table as long as the job's node list.
class NodeBitmap {
 public:
  NodeBitmap(std::span<const std::uint32_t> ids, std::pmr::memory_resource& memory)
      : words_(*std::max_element(ids.begin(), ids.end()) / 64 + 1, &memory), before_(1, &memory) {
    for (const std::uint32_t id : ids) words_[id / 64] |= std::uint64_t{1} << id % 64;
    for (const std::uint64_t word : words_) before_.push_back(before_.back() + std::popcount(word));
  }
  int count() const { return before_.back(); }
  int position(std::uint32_t id) const {
    return before_[id / 64] + std::popcount(words_[id / 64] & ((std::uint64_t{1} << id % 64) - 1));
  }

 private:
  std::pmr::vector<std::uint64_t> words_;
  std::pmr::vector<int> before_;
};

}  // namespace

Layout::Layout(std::span<const std::uint32_t> node_ids) {
  // For a small communicator, the heap would cost more than the work.
  std::array<std::byte, 1024> stack;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  std::pmr::monotonic_buffer_resource memory(stack.data(), stack.size());
  const NodeBitmap bitmap(node_ids, memory);
  shape_.ranks = static_cast<int>(node_ids.size());
  shape_.nodes = bitmap.count();
  starts_.assign(shape_.nodes + 1, 0);

  std::pmr::vector<int> node_at(shape_.nodes, -1, &memory);
  std::pmr::vector<int> node_of(node_ids.size(), &memory);
  int seen = 0;
  for (int rank = 0; rank < shape_.ranks; ++rank) {
    int& node = node_at[bitmap.position(node_ids[rank])];
    if (node < 0) node = seen++;
    shape_.consecutive = shape_.consecutive && node == seen - 1;
    node_of[rank] = node;
  }
  // A pass of its own lets the cache misses of a shuffled placement overlap.
  for (const int node : node_of) ++starts_[node + 1];
  const auto [fewest, most] = std::minmax_element(starts_.begin() + 1, starts_.end());
  fewest_ = *fewest;
  shape_.ppn = *most;
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  if (shape_.consecutive) return;

  members_.resize(node_ids.size());
  node_low_bits_.resize(node_ids.size());
  std::vector<int> next = starts_;
  for (int rank = 0; rank < shape_.ranks; ++rank) {
    const int node = node_of[rank];
    members_[next[node]++] = rank;
    node_low_bits_[rank] = static_cast<std::uint16_t>(node);
  }
}

Seat Layout::seat_of(int rank) const {
  if (shape_.consecutive) {
    const auto node =
        static_cast<int>(std::upper_bound(starts_.begin(), starts_.end(), rank) - starts_.begin() - 1);
    return {node, rank - starts_[node]};
  }
  for (int node = node_low_bits_[rank];; node += 1 << 16) {
    const auto first = members_.begin() + starts_[node];
    const auto last = members_.begin() + starts_[node + 1];
    const auto found = std::lower_bound(first, last, rank);
    if (found != last && *found == rank) return {node, static_cast<int>(found - first)};
  }
}

DomainOrder::DomainOrder(std::span<const Domain> by_member) {
  if (std::ranges::adjacent_find(by_member, std::not_equal_to()) == by_member.end()) return;
  members.resize(by_member.size());
  std::ranges::iota(members, 0);
  std::ranges::stable_sort(members, {}, [&](int member) {
    return std::tuple(by_member[member].package, by_member[member].numa, by_member[member].cache);
  });
  positions.resize(members.size());
  for (const int member : members) {
    positions[member] = static_cast<int>(domains.size());
    domains.push_back(by_member[member]);
  }
}

std::size_t Layout::memory_bytes() const {
  return (starts_.capacity() + members_.capacity()) * sizeof(int) +
         node_low_bits_.capacity() * sizeof(std::uint16_t);
}

}  // namespace tutti
