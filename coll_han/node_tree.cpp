#include "coll_han/node_tree.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace tutti::han {
namespace {

using algorithms::Subtree;

/// Where the parts of a run start, and where it ends.
std::vector<int> cuts_of(const Subtree& run, int radix, const std::vector<int>& order,
                         std::span<const Domain> domains) {
  const int end = run.first + run.count;
  std::vector<int> cuts{run.first};
  for (const auto level : {&Domain::package, &Domain::numa, &Domain::cache}) {
    if (domains.empty() || run.count <= radix || cuts.size() > 1) break;
    for (int next = run.first + 1; next < end; ++next) {
      if (domains[order[next]].*level != domains[order[next - 1]].*level) cuts.push_back(next);
    }
  }
  if (cuts.size() == 1) {
    cuts.resize(run.count);
    std::iota(cuts.begin(), cuts.end(), run.first);
  }
  if (const auto parts = static_cast<int>(cuts.size()); parts > radix) {
    const int merged = std::min(radix, divide_up(parts, radix));
    for (int part = 0; part < merged; ++part) cuts[part] = cuts[part * parts / merged];
    cuts.resize(merged);
  }
  cuts.push_back(end);
  return cuts;
}

}  // namespace

NodeTree node_tree(int size, int index, int root, int radix, std::span<const Domain> domains) {
  NodeTree tree;
  std::vector<int>& order = tree.order;
  order.resize(size);
  std::iota(order.begin(), order.end(), 0);
  if (!domains.empty()) {
    const auto key = [&](int member) {
      return std::tuple(domains[member].package, domains[member].numa, domains[member].cache, member);
    };
    std::sort(order.begin(), order.end(), [&](int left, int right) { return key(left) < key(right); });
  }
  const auto position_of = [&](int member) {
    return static_cast<int>(std::find(order.begin(), order.end(), member) - order.begin());
  };
  tree.position = position_of(index);

  Subtree run = tree.own = {root, 0, size};
  while (run.count > 1) {
    const int head = run.head;
    const int head_position = position_of(head);
    const std::vector<int> cuts = cuts_of(run, radix, order, domains);
    for (std::size_t i = 0; i + 1 < cuts.size(); ++i) {
      const auto holds = [&](int position) { return cuts[i] <= position && position < cuts[i + 1]; };
      const Subtree part{holds(head_position) ? head : order[cuts[i]], cuts[i], cuts[i + 1] - cuts[i]};
      if (holds(tree.position)) run = part;
      if (part.head == head) continue;
      if (head == index) tree.children.push_back(part);
      if (part.head == index) {
        tree.parent = head;
        tree.own = part;
      }
    }
  }
  return tree;
}

}  // namespace tutti::han
