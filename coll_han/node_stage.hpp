// Collective operations among the ranks of one node, in phases. `shm` is made of them, and so are the first
// and last stages of `han`. All members call the same ones in the same order.
#pragma once

#include <span>
#include <vector>

#include "coll_base/schedule.hpp"
#include "coll_base/task.hpp"
#include "coll_han/node_tree.hpp"
#include "coll_han/phase.hpp"

namespace tutti::han {

/// Of the tree that the rule makes on a node with `size` members.
int radix_on_node(const Rule& rule, int size);

class NodeStage {
 public:
  /// `slice` roughly bounds one publication; 0 is no bound.
  NodeStage(PlanBuilder& plan, const Task& task, const Rule& rule, Bytes slice);

  int size() const { return size_; }
  int index() const { return index_; }
  int radix() const { return radix_; }
  bool is_flat() const { return size_ <= radix_; }
  bool lends() const { return single_copy_ != 0; }
  std::vector<int> everyone() const;
  std::vector<int> others() const;
  Phase phase() const { return {plan_, size_, single_copy_}; }

  void signal_in(int root);
  void signal_out(int root);
  /// Everyone gets parts[i] from owners[i], who takes it from `own`. One owner uses the tree.
  void broadcast(std::span<const int> owners, const Blocks& parts, const Region& own);
  /// owners[i] gets everyone's parts[i], reduced in `result`. One owner uses the tree.
  void reduce(std::span<const int> owners, const Blocks& parts, const Region& result);
  /// Along the tree. Away from the root only the sizes of the blocks count.
  void gather(int root, const Region& own, const Blocks& blocks);
  void scatter(int root, const Blocks& blocks, const Region& own);
  /// Each member has a piece for each member. `largest` bounds all of them, and is the same everywhere.
  /// All pieces are published before any is written, unless they are lent or sliced.
  void route(const Blocks& outgoing, const Blocks& incoming, Bytes largest = 0);
  /// Blocks that are empty except for one member's.
  Blocks only(int member, const Region& region) const;
  /// Combines each member's data in rank order, reading the others' from the phase.
  void fold_everyone(Phase& phase, const Region& own, const Region& result);

 private:
  NodeTree tree(int root) const;
  template <class Visit>
  void for_each_slice(Bytes largest, int pieces, Visit visit);

  PlanBuilder& plan_;
  int size_;
  int index_;
  int radix_;
  Bytes slice_;
  Bytes single_copy_;
  Bytes unit_;
  bool commutative_;
  std::span<const Domain> domains_;
};

}  // namespace tutti::han
