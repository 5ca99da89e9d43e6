#include "coll_han/hierarchy.hpp"

#include <algorithm>

namespace tutti::han {

Hierarchy::Hierarchy(Plan& plan, const Task& task)
    : plan_(plan),
      task_(task),
      layout_(*task.schedule->site().layout),
      on_node_(plan, task, *task.schedule->decision().intra,
               task.schedule->decision().intra->parameters[Parameter::segment]),
      node_(task.schedule->site().seat.node),
      root_(layout_.seat_of(task.root)),
      lanes_(lanes_of(*task.schedule->decision().whole, layout_)) {
  for (int lane = 0; lane < lanes_; ++lane) {
    leaders_.push_back(leader(node_, lane));
    if (leaders_.back() == on_node_.index()) lane_ = lane;
  }
}

int Hierarchy::leader(int node, int lane) const {
  // A prefix leaves each node through its last rank.
  if (is_prefix(task_.collective)) return layout_.ranks_on(node) - 1;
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
          .commutative = task_.commutative,
          .root = root_.node,
          .group = {nodes(), node_, this},
          .unit = task_.unit,
          .parameters = &task_.schedule->decision().inter->parameters,
          .schedule = task_.schedule};
}

Task Hierarchy::between_ranks() const {
  Task task = between_nodes();
  task.group = task_.group;
  task.root = task_.root;
  return task;
}

void Hierarchy::run(const Task& task) const {
  plan_.handling = {.is_eager = task[Parameter::eager] != 0};
  task_.schedule->decision().inter->algorithm->write(plan_, task);
  plan_.handling = {};
}

}  // namespace tutti::han
