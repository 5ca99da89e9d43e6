// Data is written once and read by many, and reductions read their operands straight from the writer's slot.
// Cost: one phase per slice. A flat phase polls up to ppn - 1 flags; along the tree, radix - 1 per level.
// Source: Katevenis, Ploumidis and Marazakis, "A framework for hierarchical single-copy MPI collectives on
// multicore nodes" (2022).
#include "coll_han/node_stage.hpp"

#include <algorithm>
#include <numeric>

namespace tutti::han {
namespace {

using algorithms::Subtree;

std::vector<int> children_of(const NodeTree& tree) {
  std::vector<int> heads;
  heads.reserve(tree.children.size());
  for (const Subtree& child : tree.children) heads.push_back(child.head);
  return heads;
}

int part_of(std::span<const int> owners, int member) {
  const auto found = std::find(owners.begin(), owners.end(), member);
  return found == owners.end() ? -1 : static_cast<int>(found - owners.begin());
}

/// Where a member keeps the blocks of its subtree: the root in their places, others in one buffer.
class Relay {
 public:
  Relay(PlanBuilder& plan, const NodeTree& tree, const Blocks& blocks, const Region& own)
      : tree_(tree), blocks_(blocks) {
    if (tree.parent >= 0)
      all_ = tree.children.empty() ? own : plan.scratch(placed(tree.own.first, tree.own.count).size());
  }
  const Region& all() const { return all_; }
  Region own() const { return of({.first = tree_.position}); }
  Region of(const Subtree& run) const {
    Region region = placed(run.first, run.count);
    if (tree_.parent < 0) return region;
    return all_.slice(placed(tree_.own.first, run.first - tree_.own.first).size(), region.size());
  }

 private:
  Region placed(int first, int count) const {
    Region region;
    for (int position = first; position < first + count; ++position)
      region.append(blocks_[tree_.order[position]]);
    return region;
  }

  const NodeTree& tree_;
  const Blocks& blocks_;
  Region all_;
};

}  // namespace

int radix_on_node(const Rule& rule, int size) {
  if (rule.algorithm->name == "binomial") return 2;
  return rule.algorithm->find(Parameter::radix) != nullptr ? rule.parameters.count(Parameter::radix)
                                                           : std::max(size, 2);
}

NodeStage::NodeStage(PlanBuilder& plan, const Task& task, const Rule& rule, Bytes slice)
    : plan_(plan),
      slice_(slice),
      single_copy_(rule.parameters[Parameter::single_copy]),
      unit_(task.unit),
      commutative_(task.commutative) {
  const Site& site = task.schedule->site();
  const Seat seat = site.layout->seat_of(site.rank);
  size_ = site.layout->ranks_on(seat.node);
  index_ = seat.index;
  radix_ = radix_on_node(rule, size_);
  if (commutative_) domains_ = site.domains;
}

std::vector<int> NodeStage::everyone() const {
  std::vector<int> members(size_);
  std::iota(members.begin(), members.end(), 0);
  return members;
}

std::vector<int> NodeStage::others() const {
  std::vector<int> members = everyone();
  members.erase(members.begin() + index_);
  return members;
}

Blocks NodeStage::only(int member, const Region& region) const {
  return Blocks::generate(size_, [&](int other) { return other == member ? region : Region(); });
}

NodeTree NodeStage::tree(int root) const { return node_tree(size_, index_, root, radix_, domains_); }

/// Calls visit(phase, cut) once per slice; cut(region) is that slice of a region.
template <class Visit>
void NodeStage::for_each_slice(Bytes largest, int pieces, Visit visit) {
  const bool is_whole = slice_ == 0 || largest == 0 || (lends() && largest >= single_copy_);
  const Bytes length = is_whole ? unbounded : divide_up(slice_, pieces * unit_) * unit_;
  for (Bytes from = 0; from < std::max<Bytes>(largest, 1); from += length) {
    Phase current = phase();
    visit(current, [&](const Region& region) { return region.slice(from, length); });
    current.finish();
  }
}

void NodeStage::signal_in(int root) {
  const NodeTree shape = tree(root);
  Phase current = phase();
  for (const Subtree& child : shape.children) current.await_signal(child.head);
  if (shape.parent >= 0) current.signal({shape.parent});
  current.finish();
}

void NodeStage::signal_out(int root) {
  const NodeTree shape = tree(root);
  Phase current = phase();
  if (shape.parent >= 0) current.await_signal(shape.parent);
  current.signal(children_of(shape));
  current.finish();
}

void NodeStage::broadcast(std::span<const int> owners, const Blocks& parts, const Region& own) {
  if (owners.size() == 1) {
    const NodeTree shape = tree(owners[0]);
    const Region all = parts[0];
    if (shape.parent < 0) plan_.copy(all, own);
    return for_each_slice(all.size(), 1, [&](Phase& current, auto cut) {
      if (shape.parent >= 0) current.read(shape.parent, cut(all));
      current.publish(cut(all), children_of(shape));
    });
  }
  const int mine = part_of(owners, index_);
  for_each_slice(parts.largest(), 1, [&](Phase& current, auto cut) {
    if (mine >= 0) {
      current.publish(cut(own), others());
      plan_.copy(cut(parts[mine]), cut(own));
    }
    // Readers start at different writers, to spread the load.
    for (int step = 1; step <= parts.count(); ++step) {
      const int part = (index_ + step) % parts.count();
      if (part != mine) current.read(owners[part], cut(parts[part]));
    }
  });
}

void NodeStage::fold_everyone(Phase& phase, const Region& own, const Region& result) {
  // The first lent operand can land in the result, which keeps a buffer out of the cache.
  const int lands_in_result =
      phase.is_lent(own.size()) && own != result ? size_ - (index_ == size_ - 1 ? 2 : 1) : -1;
  plan_.fold(result, size_, own == result ? index_ : -1, [&](int member) {
    if (member == index_) return own;
    if (member != lands_in_result) return phase.view(member, own.size());
    phase.read(member, result);
    return result;
  });
}

void NodeStage::reduce(std::span<const int> owners, const Blocks& parts, const Region& result) {
  if (owners.size() > 1) {
    const int mine = part_of(owners, index_);
    return for_each_slice(parts.largest(), parts.count(), [&](Phase& current, auto cut) {
      for (int part = 0; part < parts.count(); ++part) {
        if (part != mine) current.offer(cut(parts[part]), {owners[part]});
      }
      current.publish();
      if (mine >= 0) fold_everyone(current, cut(parts[mine]), cut(result));
    });
  }
  const NodeTree shape = tree(owners[0]);
  const Region own = parts[0];
  const Region partial = shape.parent < 0 ? result : shape.children.empty() ? own : plan_.scratch(own.size());
  const std::vector<Subtree> operands = operands_of(shape, {index_, shape.position, 1}, commutative_);
  const auto own_operand =
      static_cast<int>(std::find_if(operands.begin(), operands.end(),
                                    [this](const Subtree& run) { return run.head == index_; }) -
                       operands.begin());
  for_each_slice(own.size(), 1, [&](Phase& current, auto cut) {
    plan_.fold(
        cut(partial), static_cast<int>(operands.size()), own == partial ? own_operand : -1, [&](int operand) {
          return operand == own_operand ? cut(own) : current.view(operands[operand].head, cut(own).size());
        });
    if (shape.parent >= 0) current.publish(cut(partial), {shape.parent});
  });
}

void NodeStage::gather(int root, const Region& own, const Blocks& blocks) {
  const NodeTree shape = tree(root);
  const Relay relay(plan_, shape, blocks, own);
  Phase current = phase();
  plan_.copy(relay.own(), own);
  for (const Subtree& child : shape.children) current.read(child.head, relay.of(child));
  if (shape.parent >= 0) current.publish(relay.all(), {shape.parent});
  current.finish();
}

void NodeStage::scatter(int root, const Blocks& blocks, const Region& own) {
  const NodeTree shape = tree(root);
  const Relay relay(plan_, shape, blocks, own);
  Phase current = phase();
  if (shape.parent >= 0) current.read(shape.parent, relay.all());
  for (const Subtree& child : shape.children) current.offer(relay.of(child), {child.head});
  current.publish();
  plan_.copy(own, relay.own());
  current.finish();
}

void NodeStage::route(const Blocks& outgoing, const Blocks& incoming, Bytes largest) {
  for_each_slice(largest, size_, [&](Phase& current, auto cut) {
    for (int step = 1; step < size_; ++step)
      current.offer(cut(outgoing[index_ + step]), {(index_ + step) % size_});
    current.publish();
    plan_.copy(cut(incoming[index_]), cut(outgoing[index_]));
    for (int step = 1; step < size_; ++step)
      current.read(wrap(index_ - step, size_), cut(incoming[index_ - step]));
  });
}

}  // namespace tutti::han
