#include "algorithms/node_tree.hpp"

#include <algorithm>

namespace tutti::algorithms {
namespace {

/// Where the parts of a run start, and where it ends.
List<int> cuts_of(const Subtree& run, int radix, std::span<const Domain> domains) {
  const int end = run.first + run.count;
  List<int> borders{run.first};
  for (const auto level : {&Domain::package, &Domain::numa, &Domain::cache}) {
    if (domains.empty() || run.count <= radix || borders.size() > 1) break;
    for (int next = run.first + 1; next < end; ++next) {
      if (domains[next].*level != domains[next - 1].*level) borders.push_back(next);
    }
  }
  const int units = borders.size() > 1 ? static_cast<int>(borders.size()) : run.count;
  const int parts = units > radix ? std::min(radix, divide_up(units, radix)) : units;
  List<int> cuts(parts + 1, end);
  for (int part = 0; part < parts; ++part) {
    const int unit = part * units / parts;
    cuts[part] = borders.size() > 1 ? borders[unit] : run.first + unit;
  }
  return cuts;
}

}  // namespace

Tree node_tree(const Group& group, int root, int radix, std::span<const Domain> domains) {
  Tree tree;
  for (Subtree run = tree.own = {root, 0, group.size}; run.count > 1;) {
    const int head = run.head;
    const List<int> cuts = cuts_of(run, radix, domains);
    for (std::size_t i = 0; i + 1 < cuts.size(); ++i) {
      const auto holds = [&](int member) { return cuts[i] <= member && member < cuts[i + 1]; };
      const Subtree part{holds(head) ? head : cuts[i], cuts[i], cuts[i + 1] - cuts[i]};
      if (holds(group.index)) run = part;
      if (part.head == head) continue;
      if (head == group.index) tree.children.push_back(part);
      if (part.head == group.index) {
        tree.parent = head;
        tree.own = part;
      }
    }
  }
  return tree;
}

}  // namespace tutti::algorithms
