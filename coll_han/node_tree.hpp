// A tree over the ranks of one node that follows its packages, NUMA nodes and shared caches.
#pragma once

#include <span>
#include <vector>

#include "coll_base/algorithms/tree.hpp"
#include "coll_base/layout.hpp"

namespace tutti::han {

struct NodeTree : algorithms::Tree {
  /// The members, sorted by domain. Subtrees are runs of this list, and their heads are members.
  std::vector<int> order;
  int position = 0;  ///< of this member in `order`
};

/// Each level splits a run into at most `radix` parts, along domains where there are any. Without domains the
/// tree keeps rank order, for any root.
NodeTree node_tree(int size, int index, int root, int radix, std::span<const Domain> domains);

}  // namespace tutti::han
