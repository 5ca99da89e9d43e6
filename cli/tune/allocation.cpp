#include "cli/tune/allocation.hpp"

#include <algorithm>
#include <format>
#include <numeric>
#include <stdexcept>

namespace tutti::tune {
namespace {

std::vector<int> or_powers_of_two(std::span<const int> given, int most, std::string_view option) {
  std::vector<int> values(given.begin(), given.end());
  if (values.empty()) {
    for (int value = 1; value < most; value *= 2) values.push_back(value);
    values.push_back(most);
  }
  if (const int largest = *std::max_element(values.begin(), values.end()); largest > most) {
    throw std::invalid_argument(std::format("{} {} does not fit: this job has {}", option, largest, most));
  }
  return values;
}

}  // namespace

Allocation::Allocation(std::vector<Seat> seats) : seats_(std::move(seats)) {
  for (const Seat& seat : seats_) {
    if (seat.node >= nodes()) capacities_.resize(seat.node + 1);
    ++capacities_[seat.node];
  }
}

int Allocation::ppn() const { return *std::max_element(capacities_.begin(), capacities_.end()); }

/// Rank 0's node comes first, because it runs the search, and then the largest nodes.
std::vector<int> Allocation::filled(int nodes, int ppn) const {
  std::vector<int> order(capacities_.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin() + 1, order.end(),
                   [this](int left, int right) { return capacities_[left] > capacities_[right]; });
  std::vector<int> taken(capacities_.size());
  for (int index = 0; index < nodes; ++index) taken[order[index]] = std::min(capacities_[order[index]], ppn);
  return taken;
}

std::vector<Shape> Allocation::shapes(std::span<const int> node_counts, std::span<const int> ppns) const {
  std::vector<Shape> shapes;
  for (const int count : or_powers_of_two(node_counts, nodes(), "--nodes")) {
    for (const int most : or_powers_of_two(ppns, ppn(), "--ppn")) {
      const std::vector<int> taken = filled(count, most);
      const Shape shape{.nodes = count,
                        .ppn = *std::max_element(taken.begin(), taken.end()),
                        .ranks = std::accumulate(taken.begin(), taken.end(), 0)};
      if (shape.ranks > 1 && std::find(shapes.begin(), shapes.end(), shape) == shapes.end()) {
        shapes.push_back(shape);
      }
    }
  }
  return shapes;
}

std::vector<int> Allocation::members(const Shape& shape) const {
  if (shape.nodes > nodes() || shape.ranks < shape.ppn + shape.nodes - 1) return {};
  std::vector<int> taken = filled(shape.nodes, shape.ppn);
  int surplus = std::accumulate(taken.begin(), taken.end(), 0) - shape.ranks;
  const auto fullest = std::max_element(taken.begin(), taken.end());
  if (*fullest < shape.ppn || surplus < 0) return {};
  // One node stays full, and the others are levelled down.
  for (int level = shape.ppn; surplus > 0; --level) {
    for (auto node = taken.begin(); node != taken.end() && surplus > 0; ++node) {
      if (node == fullest || *node != level) continue;
      --*node;
      --surplus;
    }
  }
  std::vector<int> members;
  for (int rank = 0; rank < static_cast<int>(seats_.size()); ++rank) {
    if (seats_[rank].index < taken[seats_[rank].node]) members.push_back(rank);
  }
  return members;
}

std::vector<std::vector<int>> Allocation::siblings(const Shape& shape, int count) const {
  std::vector<std::vector<int>> groups{members(shape)};
  std::vector<int> taken(capacities_.size());
  for (const int rank : groups[0]) ++taken[seats_[rank].node];
  std::vector<int> sizes = taken;
  std::ranges::sort(sizes, std::greater());
  std::vector<int> nodes(capacities_.size());
  std::ranges::iota(nodes, 0);
  const auto room_on = [&](int node) { return capacities_[node] - taken[node]; };
  while (std::ssize(groups) < count) {
    // The largest part goes where most room is left.
    std::ranges::stable_sort(nodes, std::greater(), room_on);
    if (!std::ranges::equal(sizes, nodes, std::less_equal(), {}, room_on)) break;
    const std::vector<int> before = taken;
    for (std::size_t place = 0; place < nodes.size(); ++place) taken[nodes[place]] += sizes[place];
    std::vector<int>& group = groups.emplace_back();
    for (int rank = 0; rank < std::ssize(seats_); ++rank) {
      if (const auto [node, index] = seats_[rank]; before[node] <= index && index < taken[node])
        group.push_back(rank);
    }
  }
  return groups;
}

Layout Allocation::layout_of(const Shape& shape) const {
  std::vector<std::uint32_t> node_ids;
  for (const int rank : members(shape)) node_ids.push_back(seats_[rank].node);
  return Layout(node_ids);
}

}  // namespace tutti::tune
