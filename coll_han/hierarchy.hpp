// What all of `han`'s algorithms share: the on-node stage, the lanes, and the stage between nodes.
//
// A lane has one leader on every node. Each lane carries part of the data and runs the between-node algorithm
// on its own, so that several cores of a node reduce and send at once.
#pragma once

#include "algorithms/on_node.hpp"

namespace tutti::han {

class Hierarchy final : Numbering {
 public:
  Hierarchy(Plan& plan, const Task& task);

  algorithms::OnNode& on_node() { return on_node_; }
  const Layout& layout() const { return layout_; }
  int nodes() const { return layout_.shape().nodes; }
  int node() const { return node_; }
  int root_node() const { return root_.node; }
  bool is_root_node() const { return node_ == root_.node; }
  int lanes() const { return static_cast<int>(leaders_.size()); }
  /// The lane that this rank leads, or -1.
  int lane() const { return lane_; }
  /// This node's leaders, as members. The root leads lane 0.
  const List<int>& leaders() const { return leaders_; }
  /// A lane looks after a run of each node's members, starting here.
  int first_in_lane(int node, int lane) const { return divide_up(lane * layout_.ranks_on(node), lanes_); }

  /// The blocks of some members of a node, out of one block per rank.
  Region blocks_on(const Blocks& blocks, int node, int first, int end) const;
  Region blocks_on(const Blocks& blocks, int node) const {
    return blocks_on(blocks, node, 0, layout_.ranks_on(node));
  }

  /// A task among the leaders of this rank's lane, still without data.
  Task between_nodes() const;
  /// The same for blocks that go straight to their ranks, among all of them.
  Task between_ranks() const;
  /// Runs the algorithm of the level=inter rule.
  void run(const Task& task) const;

 private:
  int leader(int node, int lane) const;
  int rank_of(int node) const override { return layout_.member(node, leader(node, lane_)); }

  Plan& plan_;
  const Task& task_;
  const Layout& layout_;
  algorithms::OnNode on_node_;
  int node_;
  Seat root_;
  int lanes_;
  int lane_ = -1;
  List<int> leaders_;
};

}  // namespace tutti::han
