// Which ranks of a communicator share a node.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace tutti {

/// What rules can see of a layout.
struct Shape {
  int nodes = 1;
  int ppn = 1;  ///< the most ranks on one node
  int ranks = 1;
  bool consecutive = true;  ///< each node holds a run of consecutive ranks

  bool operator==(const Shape&) const = default;
};

/// Where a process is bound on its node. Processes that span several of a kind have -1 there.
struct Domain {
  std::int16_t package = -1;
  std::int16_t numa = -1;
  std::int16_t cache = -1;

  bool operator==(const Domain&) const = default;
};

/// A rank's node, and its index among that node's ranks.
struct Seat {
  int node;
  int index;
};

/// Nodes are numbered in the order of their lowest ranks, and a node's members are in rank order.
class Layout {
 public:
  /// `node_ids[rank]` is any small number that is equal just for ranks on one node.
  explicit Layout(std::span<const std::uint32_t> node_ids);

  const Shape& shape() const { return shape_; }
  int fewest_on_a_node() const { return fewest_; }
  int ranks_on(int node) const { return starts_[node + 1] - starts_[node]; }
  int member(int node, int index) const {
    return shape_.consecutive ? starts_[node] + index : members_[starts_[node] + index];
  }
  Seat seat_of(int rank) const;
  std::size_t memory_bytes() const;

 private:
  Shape shape_;
  int fewest_ = 1;
  std::vector<int> starts_;
  // Both are empty for consecutive ranks.
  std::vector<int> members_;
  std::vector<std::uint16_t> node_low_bits_;
};

/// The members of a node, sorted by domain. Empty if their domains are unknown or all alike.
struct DomainOrder {
  DomainOrder() = default;
  explicit DomainOrder(std::span<const Domain> by_member);

  int member_at(int position) const { return members.empty() ? position : members[position]; }
  int position_of(int member) const { return members.empty() ? member : positions[member]; }

  std::vector<int> members;     ///< by position
  std::vector<Domain> domains;  ///< by position
  std::vector<int> positions;   ///< by member
};

/// Where a rank is. The layout must outlive it.
struct Site {
  /// `domains` is empty, or has one entry for each member of the rank's node.
  Site(const Layout& ranks, int own_rank, std::span<const Domain> domains = {})
      : layout(&ranks), rank(own_rank), seat(ranks.seat_of(own_rank)), by_domain(domains) {}

  const Layout* layout;
  int rank;
  Seat seat;
  DomainOrder by_domain;
  DomainOrder by_rank;  ///< always empty
};

}  // namespace tutti
