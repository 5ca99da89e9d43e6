#include "coll_han/hierarchy.hpp"

#include <algorithm>

namespace tutti::han {

int lanes_of(const Rule& han, const Layout& layout) {
  if (han.algorithm->find(Parameter::lanes) == nullptr) return 1;
  const int wanted = han.parameters.count(Parameter::lanes);
  return wanted == 0 ? layout.fewest_on_a_node() : std::min(wanted, layout.fewest_on_a_node());
}

Hierarchy::Hierarchy(PlanBuilder& plan, const Task& task)
    : plan_(plan),
      task_(task),
      layout_(*task.schedule->site().layout),
      on_node_(plan, task, *task.schedule->decision().intra,
               task.schedule->decision().intra->parameters[Parameter::segment]),
      node_(layout_.seat_of(task.group.index).node),
      root_(layout_.seat_of(task.root)),
      lanes_(lanes_of(*task.schedule->decision().whole, layout_)) {
  for (int lane = 0; lane < lanes_; ++lane) {
    leaders_.push_back(leader(node_, lane));
    if (leaders_.back() == on_node_.index()) lane_ = lane;
  }
}

int Hierarchy::leader(int node, int lane) const {
  // A prefix leaves each node through its last rank.
  if (task_.collective == Collective::scan || task_.collective == Collective::exscan)
    return layout_.ranks_on(node) - 1;
  return (first_in_lane(node, lane) + (node == root_.node ? root_.index : 0)) % layout_.ranks_on(node);
}

Region Hierarchy::blocks_on(const Blocks& blocks, int node, int first, int end) const {
  if (layout_.shape().consecutive) return blocks.span(layout_.member(node, first), end - first);
  Region region;
  for (int member = first; member < end; ++member) region.append(blocks[layout_.member(node, member)]);
  return region;
}

Task Hierarchy::between_nodes() const {
  return {.collective = task_.collective,
          .group = {nodes(), node_, [this](int node) { return layout_.member(node, leader(node, lane_)); }},
          .root = root_.node,
          .unit = task_.unit,
          .commutative = task_.commutative,
          .parameters = task_.schedule->decision().inter->parameters,
          .schedule = task_.schedule};
}

void Hierarchy::run(const Task& task) const {
  task_.schedule->decision().inter->algorithm->build(plan_, task);
}

}  // namespace tutti::han
