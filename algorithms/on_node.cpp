// Data is written once and read by many, and reductions read their operands straight from shared memory.
// Cost: a flat step waits for up to ppn - 1 ranks; along the tree, for radix - 1 on each level.
// Source: Katevenis, Ploumidis and Marazakis, "A framework for hierarchical single-copy MPI collectives on
// multicore nodes" (2022).
#include "algorithms/on_node.hpp"

#include <algorithm>

#include "algorithms/algorithms.hpp"
#include "algorithms/node_tree.hpp"
#include "algorithms/ordered.hpp"

namespace tutti::algorithms {
namespace {

int owner_of(std::span<const int> owners, int part) { return owners.empty() ? part : owners[part]; }

/// -1 if the member owns none.
int part_of(std::span<const int> owners, int member) {
  const auto found = std::ranges::find(owners, member);
  return owners.empty() ? member : found == owners.end() ? -1 : static_cast<int>(found - owners.begin());
}

}  // namespace

Task OnNode::along_tree(int root) const {
  return {.root = order().position_of(root), .group = {size_, order().position_of(index()), this}};
}

Tree OnNode::tree_of(const Task& task) const {
  return node_tree(task.group, task.root, radix_, order().domains);
}

Blocks OnNode::by_position(const Blocks& blocks) const {
  if (order().members.empty()) return blocks;
  return Blocks::generate(size_, [&](int position) { return blocks[order().member_at(position)]; });
}

void OnNode::share_with_others(const Region& data) {
  plan_.share(size_ - 1, [this](int step) { return rank(other(step + 1)); }, data);
}

/// result = operand(0) (op) ... (op) operand(count - 1), where all but one operand come as messages.
template <class RankOf>
void OnNode::fold(const Region& result, int count, int own_operand, const Region& own,
                  RankOf rank_of_operand) {
  if (count == 1) return plan_.copy(result, own);
  int next = count - 2;
  // Until the member's own operand has been read, a result in its place must wait.
  const Region early = own_operand < next && own == result ? plan_.scratch(own.size()) : result;
  if (own_operand >= next) {
    plan_.absorb(result, rank_of_operand(own_operand == next ? next + 1 : next), own, own_operand != next);
    --next;
  } else {
    plan_.wait_receives(plan_.receive(rank_of_operand(count - 1), early));
    for (; next > own_operand; --next) plan_.absorb(early, rank_of_operand(next), early);
    plan_.reduce(result, own, early);
    --next;
  }
  for (; next >= 0; --next) plan_.absorb(result, rank_of_operand(next), result);
}

[[gnu::noinline]] void OnNode::fold_along_fixed_tree(const Region& result, const Region& own) {
  List<Operand> operands(size_);
  for (int member = 0; member < size_; ++member) operands[member].sender = rank(member);
  operands[index()] = {own};
  fold_in_order(plan_, result, operands);
}

/// Starting with the member's own operand saves a copy.
void OnNode::fold_everyone(const Region& result, const Region& own, bool in_rank_order) {
  if (task_.is_ordered && size_ > 2) return fold_along_fixed_tree(result, own);
  if (in_rank_order || task_.is_ordered)
    return fold(result, size_, index(), own, [this](int member) { return rank(member); });
  fold(result, size_, size_ - 1, own, [this](int operand) { return rank(other(operand + 1)); });
}

[[gnu::noinline]] void OnNode::signal_in(int root) {
  const Task task = along_tree(root);
  begin();
  signal_up(plan_, task, tree_of(task));
  finish();
}

[[gnu::noinline]] void OnNode::signal_out(int root) {
  const Task task = along_tree(root);
  begin();
  signal_down(plan_, task, tree_of(task));
  finish();
}

void OnNode::broadcast(int root, const Region& data) {
  begin();
  if (!is_flat()) {
    broadcast_along_tree(root, data);
  } else if (index() == root) {
    share_with_others(data);
  } else {
    plan_.receive(rank(root), data);
  }
  finish();
}

[[gnu::noinline]] void OnNode::broadcast_along_tree(int root, const Region& data) {
  Task task = along_tree(root);
  task.output = data;
  bcast_down(plan_, task, tree_of(task));
}

void OnNode::reduce(int root, const Region& own, const Region& result) {
  begin();
  if (!is_flat()) {
    reduce_along_tree(root, own, result);
  } else if (index() == root) {
    fold_everyone(result, own, !task_.commutative);
  } else {
    plan_.send(rank(root), own);
  }
  finish();
}

[[gnu::noinline]] void OnNode::reduce_along_tree(int root, const Region& own, const Region& result) {
  Task task = along_tree(root);
  task.input = own;
  task.output = result;
  if (task_.is_ordered) return reduce_in_order(plan_, task, radix_, false);
  const Tree tree = tree_of(task);
  const int me = task.group.index;
  const Region partial = tree.parent < 0 ? result : tree.children.empty() ? own : plan_.scratch(own.size());
  const List<Subtree> operands = operands_of(tree, {me, me, 1}, task_.commutative);
  const auto own_operand = std::ranges::find(operands, me, &Subtree::head) - operands.begin();
  fold(partial, static_cast<int>(operands.size()), static_cast<int>(own_operand), own,
       [&](int operand) { return rank_of(operands[operand].head); });
  if (tree.parent >= 0) plan_.send(rank_of(tree.parent), partial);
}

void OnNode::gather(int root, const Region& own, const Blocks& blocks) {
  if (is_flat()) return gather_directly(root, own, blocks);
  Task task = along_tree(root);
  task.input = own;
  task.outputs = by_position(blocks);
  begin();
  gather_up(plan_, task, tree_of(task));
  finish();
}

void OnNode::scatter(int root, const Blocks& blocks, const Region& own) {
  if (is_flat()) return scatter_directly(root, blocks, own);
  Task task = along_tree(root);
  task.inputs = by_position(blocks);
  task.output = own;
  begin();
  scatter_down(plan_, task, tree_of(task));
  finish();
}

void OnNode::barrier() {
  begin();
  for (int step = 1; step < size_; ++step) plan_.send_signal(rank(other(step)));
  for (int step = 1; step < size_; ++step) plan_.receive_signal(rank(other(-step)));
  finish();
}

void OnNode::allreduce(const Region& own, const Region& result) {
  begin(own == result);
  share_with_others(own);
  fold_everyone(result, own, true);  // so that all get the same bits
  finish();
}

void OnNode::allgather(std::span<const int> owners, const Blocks& parts, const Region& own) {
  const int mine = part_of(owners, index());
  if (owners.size() == 1) {
    if (mine == 0) plan_.copy(parts[0], own);
    return broadcast(owners[0], parts[0]);
  }
  begin();
  if (mine >= 0) {
    share_with_others(own);
    plan_.copy(parts[mine], own);
  }
  for (int step = 1; step <= parts.count(); ++step) {
    const int part = wrap(index() - step, parts.count());
    if (part != mine) plan_.receive(rank(owner_of(owners, part)), parts[part]);
  }
  finish();
}

void OnNode::reduce_scatter(std::span<const int> owners, const Blocks& parts, const Region& result) {
  if (owners.size() == 1) return reduce(owners[0], parts[0], result);
  const int mine = part_of(owners, index());
  begin();
  for (int step = 1; step <= parts.count(); ++step) {
    const int part = wrap(index() + step, parts.count());
    if (part != mine) plan_.send(rank(owner_of(owners, part)), parts[part]);
  }
  if (mine >= 0) fold_everyone(result, parts[mine], !task_.commutative);
  finish();
}

void OnNode::gather_directly(int root, const Region& own, const Blocks& blocks) {
  begin();
  if (index() == root) {
    plan_.copy(blocks[root], own);
    for (int step = 1; step < size_; ++step) plan_.receive(rank(other(step)), blocks[root + step]);
  } else {
    plan_.send(rank(root), own);
  }
  finish();
}

void OnNode::scatter_directly(int root, const Blocks& blocks, const Region& own) {
  begin();
  if (index() == root) {
    for (int step = 1; step < size_; ++step) plan_.send(rank(other(step)), blocks[root + step]);
    plan_.copy(own, blocks[root]);
  } else {
    plan_.receive(rank(root), own);
  }
  finish();
}

void OnNode::alltoall(const Blocks& outgoing, const Blocks& incoming, bool is_in_place) {
  begin(is_in_place);
  for (int step = 1; step < size_; ++step) plan_.send(rank(other(step)), outgoing[index() + step]);
  plan_.copy(incoming[index()], outgoing[index()]);
  for (int step = 1; step < size_; ++step) plan_.receive(rank(other(-step)), incoming[index() - step]);
  finish();
}

// After the round with stride s, a member's run covers the s * radix members that end with it.
void OnNode::scan() {
  const std::int64_t me = index();
  const Region& output = task_.output;
  const bool is_inclusive = task_.collective == Collective::scan;
  const Region spare = is_inclusive ? output : plan_.scratch(is_flat() ? 0 : output.size());
  const Region landing = plan_.scratch(is_inclusive || is_flat() ? 0 : output.size());
  Region run = task_.input;
  for (std::int64_t stride = 1; stride < size_; stride *= radix_) {
    begin(run == output || run == spare);
    const auto later = static_cast<int>(std::min<std::int64_t>((size_ - 1 - me) / stride, radix_ - 1));
    plan_.share(later, [&](int step) { return rank(static_cast<int>(me + (step + 1) * stride)); }, run);
    for (std::int64_t member = me - stride; member >= 0 && member > me - stride * radix_; member -= stride) {
      const int earlier = rank(static_cast<int>(member));
      if (is_inclusive) {
        plan_.absorb(output, earlier, run);
        run = output;
      } else if (me + stride * radix_ < size_) {  // a later round passes the run on
        plan_.wait_receives(plan_.receive(earlier, landing));
        plan_.reduce(spare, landing, run);
        run = spare;
        member == me - 1 ? plan_.copy(output, landing) : plan_.reduce(output, landing, output);
      } else {
        member == me - 1 ? plan_.wait_receives(plan_.receive(earlier, output))
                         : plan_.absorb(output, earlier, output);
      }
    }
    finish();
  }
  if (is_inclusive) plan_.copy(output, run);
}

Entries on_node_entries(Collective collective) {
  const auto stage = [](std::string_view name, std::string_view summary, Specs specs) {
    return Algorithm{.name = name,
                     .summary = summary,
                     .cost = "one hop per level of the tree",
                     .parameters = std::move(specs),
                     .levels = {Level::intra}};
  };
  Algorithm shm = stage(
      "shm", "shared memory: flat up to radix ranks, else a tree over caches and NUMA nodes", {radix(8)});
  shm.is_for_shared_memory = true;
  if (collective != Collective::barrier) {
    shm.parameters.push_back(segment(256 * kib, "bytes that a rank copies at a time; 0 is no limit"));
    if (!is_reduction(collective)) shm.parameters.push_back(single_copy);
  }
  Algorithm binomial = stage("binomial", "messages, along a binomial tree", {});
  binomial.fixed_radix = 2;
  return {shm, stage("linear", "messages, straight to and from the leaders", {}), binomial,
          stage("knomial", "messages, along a k-nomial tree", {radix(4)})};
}

}  // namespace tutti::algorithms
