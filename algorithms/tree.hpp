// Tree shapes, as one member sees them.
#pragma once

#include "coll_base/task.hpp"

namespace tutti::algorithms {

/// The members first, first + 1, ... (going round), reached through `head`.
struct Subtree {
  int head = 0;
  int first = 0;
  int count = 1;
};

struct Tree {
  int parent = -1;
  Subtree own;
  List<Subtree> children;  ///< the largest first
};

using TreeShape = Tree (*)(const Task&);

/// The root talks to everyone. Keeps rank order.
Tree star(const Task& task);
/// Keeps rank order for root 0.
Tree knomial(const Task& task);
/// Unless the task has a radix: the shorter the vector, the wider the tree.
Tree knomial_by_size(const Task& task);
/// `fanout` chains hang from the root; one without that parameter.
Tree chains(const Task& task);
/// For reductions. Away from root 0, the member after the root has its turn first and not last, so that the
/// calls of a loop over the roots overlap.
Tree chains_upwards(const Task& task);
/// Shaped like a heap. Its subtrees are not runs of members, so it cannot gather or scatter.
Tree binary(const Task& task);
/// A search tree over the ranks. Keeps rank order.
Tree ordered_binary(const Task& task);

/// The member itself and its children, as they are combined: by rank, or with the earliest to arrive last.
List<Subtree> operands_of(const Tree& tree, const Subtree& self, bool commutative);

}  // namespace tutti::algorithms
