// Equal personalised blocks between nodes. They are collected by a leader and travel as one message per pair
// of nodes. Large blocks of an alltoall gain nothing from that, and go straight to their ranks. Cost: two
// on-node stages, and ppn^2 (alltoall) or ppn times fewer messages between nodes. Source: Traeff and Rougier,
// "MPI collectives and datatypes for hierarchical all-to-all communication" (2014).
#include "algorithms/algorithms.hpp"
#include "coll_han/han.hpp"

namespace tutti::han {

// A message holds its blocks by sender, then by receiver. Nodes a and b talk in lane (a + b) mod lanes.
void han_alltoall(Plan& plan, const Task& task, Hierarchy& hierarchy) {
  const Blocks inputs = algorithms::stable_inputs(plan, task);
  const Bytes block = inputs[0].size();
  if (block > task[Parameter::aggregate]) {
    plan.note({task.schedule->decision().inter->algorithm->name, "the blocks are too large to aggregate"});
    Task direct = hierarchy.between_ranks();
    direct.inputs = inputs;
    direct.outputs = task.outputs;
    return hierarchy.run(direct);
  }

  algorithms::OnNode& node = hierarchy.on_node();
  List<Region> to_member(node.size());
  List<Region> from_member(node.size());
  List<Region> to_node(hierarchy.nodes());
  List<Region> from_node(hierarchy.nodes());
  List<Region> back_to_member(node.size());
  List<Region> back_from_member(node.size());
  for (int member = 0; member < node.size(); ++member) {
    to_member[member] = inputs[node.rank(member)];
    from_member[member] = task.outputs[node.rank(member)];
  }
  for (int there = 0; there < hierarchy.nodes(); ++there) {
    if (there == hierarchy.node()) continue;
    const int lane = (hierarchy.node() + there) % hierarchy.lanes();
    to_member[hierarchy.leaders()[lane]].append(hierarchy.blocks_on(inputs, there));
    back_from_member[hierarchy.leaders()[lane]].append(hierarchy.blocks_on(task.outputs, there));
    if (lane != hierarchy.lane()) continue;

    const int their_ranks = hierarchy.layout().ranks_on(there);
    Cutter outbound(to_node[there] = plan.scratch(block * their_ranks * node.size()));
    for (Region& theirs : from_member) theirs.append(outbound.take(block * their_ranks));
    Cutter inbound(from_node[there] = plan.scratch(to_node[there].size()));
    for (int sender = 0; sender < their_ranks; ++sender) {
      for (Region& theirs : back_to_member) theirs.append(inbound.take_range(block));
    }
  }

  node.alltoall(Blocks(std::move(to_member)), Blocks(std::move(from_member)));
  if (hierarchy.lane() >= 0) {
    Task between = hierarchy.between_nodes();
    between.inputs = Blocks(std::move(to_node));
    between.outputs = Blocks(std::move(from_node));
    hierarchy.run(between);
  }
  node.alltoall(Blocks(std::move(back_to_member)), Blocks(std::move(back_from_member)));
}

void han_gather_or_scatter(Plan& plan, const Task& task, Hierarchy& hierarchy) {
  const bool gathers = task.collective == Collective::gather;
  const Blocks& blocks = gathers ? task.outputs : task.inputs;
  const Region& own = gathers ? task.input : task.output;
  algorithms::OnNode& node = hierarchy.on_node();
  const int leader = hierarchy.leaders()[0];

  Blocks members = Blocks::generate(node.size(), [&](int member) { return blocks[node.rank(member)]; });
  if (hierarchy.lane() >= 0 && !task.is_root())
    members = members.laid_over(node.size() == 1 ? own : plan.scratch(own.size() * node.size()));

  if (gathers) node.gather(leader, own, members);
  if (hierarchy.lane() >= 0) {
    Task between = hierarchy.between_nodes();
    (gathers ? between.input : between.output) = members.all();
    (gathers ? between.outputs : between.inputs) =
        Blocks::generate(hierarchy.nodes(), [&](int other) { return hierarchy.blocks_on(blocks, other); });
    hierarchy.run(between);
  }
  if (!gathers) node.scatter(leader, members, own);
}

}  // namespace tutti::han
