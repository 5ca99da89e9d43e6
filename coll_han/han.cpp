// A collective in three stages: into the leaders of each node, between the leaders, and back out. Each byte
// enters a node once. Segments overlap the stages.
// Cost: two on-node stages, and the between-node algorithm for N ranks on 1 / lanes of the data.
// Sources: Luo et al., "HAN: a hierarchical autotuned collective communication framework" (2020); Traeff and
// Hunold, "Decomposing MPI collectives for exploiting multi-lane communication" (2020).
#include "coll_han/han.hpp"

namespace tutti::han {
namespace {

using algorithms::OnNode;

void barrier(Hierarchy& hierarchy) {
  hierarchy.on_node().signal_in(0);
  if (hierarchy.lane() >= 0) hierarchy.run(hierarchy.between_nodes());
  hierarchy.on_node().signal_out(0);
}

void bcast(const Task& task, Hierarchy& hierarchy) {
  OnNode& node = hierarchy.on_node();
  const Blocks parts(task.output, hierarchy.lanes(), 1);
  // The root's node is served first: its other leaders need their parts, and no message has to be waited for.
  if (hierarchy.is_root_node()) node.broadcast(hierarchy.leaders()[0], task.output);
  Task between = hierarchy.between_nodes();
  if (hierarchy.lane() >= 0) {
    between.output = parts[hierarchy.lane()];
    hierarchy.run(between);
  }
  if (!hierarchy.is_root_node()) node.allgather(hierarchy.leaders(), parts, between.output);
}

/// Returns where a leader has its node's sum: in `room` if that is given, or untouched if it is alone.
Region reduce_into_leaders(Plan& plan, Hierarchy& hierarchy, const Blocks& parts, Region room) {
  if (hierarchy.on_node().size() == 1) return parts[0];
  if (hierarchy.lane() >= 0 && room.empty()) room = plan.scratch(parts[hierarchy.lane()].size());
  hierarchy.on_node().reduce_scatter(hierarchy.leaders(), parts, room);
  return room;
}

void reduce_vector(Plan& plan, const Task& task, Hierarchy& hierarchy) {
  OnNode& node = hierarchy.on_node();
  const bool to_all = task.collective == Collective::allreduce;
  const int lane = hierarchy.lane();
  const Blocks inputs(task.input, hierarchy.lanes(), task.unit);
  const Blocks outputs(task.output, hierarchy.lanes(), task.unit);

  Task between = hierarchy.between_nodes();
  if (lane >= 0 && (to_all || task.is_root())) between.output = outputs[lane];
  between.input = reduce_into_leaders(plan, hierarchy, inputs, between.output);
  if (!to_all && !task.is_root() && hierarchy.is_root_node()) between.output = between.input;
  if (lane >= 0) hierarchy.run(between);

  if (to_all) return node.allgather(hierarchy.leaders(), outputs, between.output);
  if (!hierarchy.is_root_node() || hierarchy.lanes() == 1) return;
  List<Region> incoming(node.size());
  for (int other = 0; task.is_root() && other < hierarchy.lanes(); ++other)
    incoming[hierarchy.leaders()[other]] = outputs[other];
  node.gather_directly(hierarchy.leaders()[0], between.output, Blocks(std::move(incoming)));
}

/// The blocks of a lane's members, by node.
Blocks lane_blocks(const Hierarchy& hierarchy, const Blocks& blocks, int lane) {
  return Blocks::generate(hierarchy.nodes(), [&](int node) {
    return hierarchy.blocks_on(blocks, node, hierarchy.first_in_lane(node, lane),
                               hierarchy.first_in_lane(node, lane + 1));
  });
}

Blocks by_lane(const Hierarchy& hierarchy, const Blocks& blocks) {
  return Blocks::generate(hierarchy.lanes(),
                          [&](int lane) { return lane_blocks(hierarchy, blocks, lane).all(); });
}

/// By member of this node: the blocks of those that this rank looks after, or of all when there is one lane.
Blocks blocks_in_my_lane(Hierarchy& hierarchy, const Blocks& blocks) {
  const int size = hierarchy.on_node().size();
  return Blocks::generate(size, [&](int member) {
    const bool counts = hierarchy.lanes() == 1 || member * hierarchy.lanes() / size == hierarchy.lane();
    return counts ? blocks[hierarchy.layout().member(hierarchy.node(), member)] : Region();
  });
}

/// By member of this node: the region for this rank's leader, and nothing for the others.
Blocks only_for_my_leader(Hierarchy& hierarchy, const Region& region) {
  const OnNode& node = hierarchy.on_node();
  const int leader = hierarchy.leaders()[node.index() * hierarchy.lanes() / node.size()];
  return Blocks::generate(node.size(), [&](int member) { return member == leader ? region : Region(); });
}

void allgather(const Task& task, Hierarchy& hierarchy) {
  OnNode& node = hierarchy.on_node();
  const Blocks members = blocks_in_my_lane(hierarchy, task.outputs);
  const bool leads_itself = hierarchy.lanes() == node.size();
  if (!leads_itself && hierarchy.lanes() == 1) node.gather(0, task.input, members);
  if (!leads_itself && hierarchy.lanes() > 1)
    node.alltoall(only_for_my_leader(hierarchy, task.input), members);

  const Blocks lanes = by_lane(hierarchy, task.outputs);
  if (hierarchy.lane() < 0) return node.allgather(hierarchy.leaders(), lanes, {});
  Task between = hierarchy.between_nodes();
  between.outputs = lane_blocks(hierarchy, task.outputs, hierarchy.lane());
  between.input = leads_itself ? task.input : between.outputs[hierarchy.node()];
  hierarchy.run(between);
  node.allgather(hierarchy.leaders(), lanes, lanes[hierarchy.lane()]);
}

void reduce_scatter(Plan& plan, const Task& task, Hierarchy& hierarchy) {
  OnNode& node = hierarchy.on_node();
  const Region sums = reduce_into_leaders(plan, hierarchy, by_lane(hierarchy, task.inputs), {});
  const bool leads_itself = hierarchy.lanes() == node.size();
  Blocks members = blocks_in_my_lane(hierarchy, task.inputs);
  if (hierarchy.lane() >= 0) {
    Task between = hierarchy.between_nodes();
    between.inputs = lane_blocks(hierarchy, task.inputs, hierarchy.lane()).laid_over(sums);
    between.output = leads_itself ? task.output : plan.scratch(members.all().size());
    hierarchy.run(between);
    members = members.laid_over(between.output);
  }
  if (leads_itself) return;
  if (hierarchy.lanes() == 1) return node.scatter(0, members, task.output);
  node.alltoall(members, only_for_my_leader(hierarchy, task.output));
}

// Each node scans its own ranks. Its last rank learns the total of the earlier nodes and shares it.
void scan(Plan& plan, const Task& task, Hierarchy& hierarchy) {
  OnNode& node = hierarchy.on_node();
  const bool is_inclusive = task.collective == Collective::scan;
  const Bytes size = task.input.size();
  Task between = hierarchy.between_nodes();
  between.collective = Collective::exscan;
  between.input = is_inclusive ? task.output : task.input;
  between.output = plan.scratch(size);
  const bool sums_apart = !is_inclusive && hierarchy.lane() >= 0 && node.size() > 1;
  if (sums_apart) {
    between.input = plan.scratch(size);
    plan.copy(between.input, task.input);
  }
  node.scan();
  if (sums_apart) plan.reduce(between.input, task.output, between.input);
  if (hierarchy.lane() >= 0) hierarchy.run(between);
  if (hierarchy.node() == 0) return;
  node.broadcast(hierarchy.leaders()[0], between.output);
  if (!is_inclusive && node.index() == 0) return plan.copy(task.output, between.output);
  plan.reduce(task.output, between.output, task.output);
}

void han(Plan& plan, const Task& task) {
  Hierarchy hierarchy(plan, task);
  switch (task.collective) {
    using enum Collective;
    case barrier: return tutti::han::barrier(hierarchy);
    case bcast: return tutti::han::bcast(task, hierarchy);
    case allreduce:
    case reduce: return reduce_vector(plan, task, hierarchy);
    case allgather:
    case allgatherv: return tutti::han::allgather(task, hierarchy);
    case reduce_scatter:
    case reduce_scatter_block: return tutti::han::reduce_scatter(plan, task, hierarchy);
    case scan:
    case exscan: return tutti::han::scan(plan, task, hierarchy);
    case alltoall: return han_alltoall(plan, task, hierarchy);
    case gather:
    case scatter: return han_gather_or_scatter(plan, task, hierarchy);
    case alltoallv:
    case alltoallw:
    case gatherv:
    case scatterv: return exchange_in_bundles(plan, task, hierarchy);
    default: std::unreachable();
  }
}

}  // namespace

algorithms::Entries han_entries(Collective collective) {
  using namespace algorithms;  // NOLINT(google-build-using-namespace): for the shared parameters
  using enum Collective;
  const bool is_scan = is_prefix(collective);
  Algorithm entry{.name = "han",
                  .write = han,
                  .summary = "on each node, between the nodes' leaders, and on each node again",
                  .cost = "2 on-node stages and the level=inter algorithm on N ranks",
                  .needs = {Need::several_nodes},
                  .levels = whole_only,
                  .has_stages = true,
                  .phases = has_common_size(collective) ? 1 : bundle_phases};
  entry.parameters.reserve(3);
  if (is_reduction(collective))
    entry.needs.insert(is_scan ? Need::consecutive : Need::commutative_or_consecutive);
  if (!is_scan && !EnumSet{barrier, gather, gatherv, scatter, scatterv}.contains(collective)) {
    entry.parameters.push_back({Parameter::lanes, 1, 0, largest_count,
                                "leaders on each node, at most the smallest node's ranks; 0 is that many"});
  }
  if (is_alltoall(collective) || !has_common_size(collective)) {
    entry.parameters.push_back({Parameter::aggregate, 4 * kib, 0, 1024 * kib,
                                "blocks up to this size travel in one message per pair of nodes"});
  } else if (collective != barrier) {
    entry.parameters.push_back(
        is_vector(collective)
            ? segment(256 * kib)
            : segment(256 * kib, "bytes in a segment of one node's blocks together; 0 is one piece"));
    entry.parameters.push_back(window());
    if (!is_vector(collective)) entry.scope = SegmentScope::over_node;
  }
  return {entry};
}

}  // namespace tutti::han
