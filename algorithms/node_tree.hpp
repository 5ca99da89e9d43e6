// A tree over the ranks of one node that follows its packages, NUMA nodes and shared caches.
#pragma once

#include <span>

#include "algorithms/tree.hpp"
#include "coll_base/layout.hpp"

namespace tutti::algorithms {

/// The group's members are sorted by their `domains`, of which there may be none. Each level splits a run of
/// members into at most `radix` parts, along domains where they differ. It keeps their order, for any root.
Tree node_tree(const Group& group, int root, int radix, std::span<const Domain> domains);

}  // namespace tutti::algorithms
