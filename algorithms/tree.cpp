#include "algorithms/tree.hpp"

#include <algorithm>
#include <utility>

#include "algorithms/algorithms.hpp"

namespace tutti::algorithms {
namespace {

/// Positions count from the root.
int position_of(const Task& task) { return wrap(task.group.index - task.root, task.group.size); }

int member_at(const Task& task, std::int64_t position) { return wrap(position + task.root, task.group.size); }

Subtree run_at(const Task& task, std::int64_t position, std::int64_t count) {
  const int head = member_at(task, position);
  return {head, head, static_cast<int>(std::min(count, task.group.size - position))};
}

}  // namespace

Tree star(const Task& task) {
  Tree tree{
      .parent = task.is_root() ? -1 : task.root, .own = run_at(task, position_of(task), 1), .children = {}};
  if (task.is_root()) tree.children.reserve(task.group.size - 1);
  for (int position = 1; task.is_root() && position < task.group.size; ++position) {
    tree.children.push_back(run_at(task, position, 1));
  }
  return tree;
}

static Tree knomial_of(const Task& task, int radix) {
  const int size = task.group.size;
  const int position = position_of(task);
  std::int64_t span = 1;
  while (span < size && position % (span * radix) == 0) span *= radix;

  Tree tree;
  tree.own = run_at(task, position, span);
  if (position != 0) tree.parent = member_at(task, position - position % (span * radix));
  while ((span /= radix) > 0) {
    for (int digit = 1; digit < radix && position + digit * span < size; ++digit) {
      tree.children.push_back(run_at(task, position + digit * span, span));
    }
  }
  // The end of the group may have cut one subtree short.
  std::sort(tree.children.begin(), tree.children.end(), [&](const Subtree& left, const Subtree& right) {
    return std::pair(right.count, wrap(left.head - task.root, size)) <
           std::pair(left.count, wrap(right.head - task.root, size));
  });
  return tree;
}

Tree knomial(const Task& task) { return knomial_of(task, radix_of(task)); }

Tree knomial_by_size(const Task& task) {
  if (task[Parameter::radix] != 0) return knomial(task);
  const Bytes size = std::max(task.input.size(), task.output.size());
  return knomial_of(task, size <= 256 ? 32 : size <= 2048 ? 8 : size <= 32768 ? 4 : 2);
}

Tree chains(const Task& task) {
  const int others = task.group.size - 1;
  const int count = std::min(std::max(task.count(Parameter::fanout), 1), others);
  const int position = position_of(task);
  Tree tree;
  tree.own = run_at(task, position, 1);
  for (int chain = 0, first = 1; chain < count; ++chain) {
    const int end = first + others / count + (chain < others % count ? 1 : 0);
    if (position == 0) tree.children.push_back(run_at(task, first, end - first));
    if (first <= position && position < end) {
      tree.parent = member_at(task, position == first ? 0 : position - 1);
      if (position + 1 < end) tree.children.push_back(run_at(task, position + 1, end - position - 1));
    }
    first = end;
  }
  return tree;
}

Tree chains_upwards(const Task& task) {
  if (task.root == 0) return chains(task);
  const auto mirror = [&](int member) { return wrap(std::int64_t{2} * task.root - member, task.group.size); };
  Tree tree = chains({.root = task.root,
                      .group = {task.group.size, mirror(task.group.index)},
                      .parameters = task.parameters});
  if (tree.parent >= 0) tree.parent = mirror(tree.parent);
  tree.own.head = tree.own.first = task.group.index;
  for (Subtree& child : tree.children) child.head = child.first = mirror(child.head);
  return tree;
}

Tree binary(const Task& task) {
  const std::int64_t position = position_of(task);
  Tree tree;
  tree.own = run_at(task, position, 1);
  if (position != 0) tree.parent = member_at(task, (position - 1) / 2);
  for (const std::int64_t child : {2 * position + 1, 2 * position + 2}) {
    if (child < task.group.size) tree.children.push_back(run_at(task, child, 1));
  }
  return tree;
}

Tree ordered_binary(const Task& task) {
  const auto centred = [](int first, int end) {
    return Subtree{first + (end - first) / 2, first, end - first};
  };
  Tree tree;
  tree.own = {task.root, 0, task.group.size};
  while (true) {
    const Subtree lower = centred(tree.own.first, tree.own.head);
    const Subtree upper = centred(tree.own.head + 1, tree.own.first + tree.own.count);
    if (tree.own.head == task.group.index) {
      for (const Subtree& child : {lower, upper}) {
        if (child.count > 0) tree.children.push_back(child);
      }
      return tree;
    }
    tree.parent = tree.own.head;
    tree.own = task.group.index < tree.own.head ? lower : upper;
  }
}

List<Subtree> operands_of(const Tree& tree, const Subtree& self, bool commutative) {
  List<Subtree> operands = tree.children;
  operands.push_back(self);
  if (!commutative) {
    std::sort(operands.begin(), operands.end(),
              [](const Subtree& left, const Subtree& right) { return left.first < right.first; });
  }
  return operands;
}

}  // namespace tutti::algorithms
