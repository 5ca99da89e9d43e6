// Collective operations among the ranks of one node, which are its members. `shm` is made of them, and so are
// the first and last stages of `han`. Each ends with no message in flight.
#pragma once

#include <span>

#include "algorithms/tree.hpp"
#include "coll_base/schedule.hpp"

namespace tutti::algorithms {

class OnNode final : Numbering {
 public:
  /// The rule gives the radix of the trees, and says how messages travel.
  OnNode(Plan& plan, const Task& task, const Rule& rule, Bytes fragment)
      : plan_(plan),
        task_(task),
        site_(task.schedule->site()),
        size_(site_.layout->ranks_on(site_.seat.node)),
        radix_(std::max(rule.parameters.count(Parameter::radix), rule.algorithm->fixed_radix)),
        handling_{rule.algorithm->is_for_shared_memory, false, fragment,
                  rule.parameters[Parameter::single_copy]} {
    if (radix_ == 0) radix_ = std::max(size_, 2);
  }

  int size() const { return size_; }
  int index() const { return site_.seat.index; }
  int rank(int member) const { return site_.layout->member(site_.seat.node, member); }
  bool is_flat() const { return size_ <= radix_; }

  // These follow the tree, which is a star if the node is flat.
  void signal_in(int root);
  void signal_out(int root);
  void broadcast(int root, const Region& data);
  void reduce(int root, const Region& own, const Region& result);
  /// Away from the root only the sizes of the blocks count.
  void gather(int root, const Region& own, const Blocks& blocks);
  void scatter(int root, const Blocks& blocks, const Region& own);

  // In these, data goes straight from its owner to those who need it. `owners` are members; none is all.
  void barrier();
  void allreduce(const Region& own, const Region& result);
  /// Everyone gets parts[i] from owners[i], who takes it from `own`.
  void allgather(std::span<const int> owners, const Blocks& parts, const Region& own);
  /// owners[i] gets everyone's parts[i], reduced in `result`.
  void reduce_scatter(std::span<const int> owners, const Blocks& parts, const Region& result);
  /// Only the root needs the blocks.
  void gather_directly(int root, const Region& own, const Blocks& blocks);
  void scatter_directly(int root, const Blocks& blocks, const Region& own);
  void alltoall(const Blocks& outgoing, const Blocks& incoming, bool is_in_place = false);
  /// The task's scan or exscan, among the members alone.
  void scan();

  /// Makes the plan's messages travel as the rule says, until `finish`.
  void begin(bool is_buffered = false) {
    plan_.handling = handling_;
    plan_.handling.is_buffered = is_buffered;
  }
  void finish() {
    plan_.wait();
    plan_.handling = {};
  }

 private:
  /// Trees number the members by domain, unless the operation needs rank order.
  const DomainOrder& order() const {
    return task_.commutative && !task_.is_ordered ? site_.by_domain : site_.by_rank;
  }
  int rank_of(int position) const override { return rank(order().member_at(position)); }
  Task along_tree(int root) const;
  Tree tree_of(const Task& task) const;
  Blocks by_position(const Blocks& blocks) const;
  void broadcast_along_tree(int root, const Region& data);
  void reduce_along_tree(int root, const Region& own, const Region& result);
  int other(int step) const { return wrap(index() + step, size_); }
  void share_with_others(const Region& data);
  template <class RankOf>
  void fold(const Region& result, int count, int own_operand, const Region& own, RankOf rank_of_operand);
  void fold_along_fixed_tree(const Region& result, const Region& own);
  void fold_everyone(const Region& result, const Region& own, bool in_rank_order);

  Plan& plan_;
  const Task& task_;
  const Site& site_;
  int size_;
  int radix_;
  Handling handling_;
};

}  // namespace tutti::algorithms
