// Collectives on one node, through shared memory. Each segment of a call is one or two phases, so the
// writer's copy of one segment overlaps the readers' copy of the one before. Cost: two copies of each byte,
// of which a reduction replaces the second, or one copy for lent pieces. Source: Jain et al., "Framework for
// scalable intra-node collective operations using shared memory" (2018).
#include "coll_han/shm.hpp"

#include <array>

#include "coll_base/algorithms/algorithms.hpp"

namespace tutti::han {
namespace {

NodeStage stage_of(PlanBuilder& plan, const Task& task) {
  return {plan, task, *task.schedule->decision().whole, 0};
}

Blocks whole(const Region& region) { return {region, 1, 1}; }

void barrier(NodeStage& node) {
  if (!node.is_flat()) {
    node.signal_in(0);
    return node.signal_out(0);
  }
  Phase phase = node.phase();
  phase.signal(node.others());
  for (const int other : node.others()) phase.await_signal(other);
  phase.finish();
}

void allreduce(NodeStage& node, const Task& task) {
  if (!node.is_flat()) {
    node.reduce(std::array{0}, whole(task.input), task.output);
    return node.broadcast(std::array{0}, whole(task.output), task.output);
  }
  Phase phase = node.phase();
  phase.publish(task.input, node.others());
  node.fold_everyone(phase, task.input, task.output);
  phase.finish();
}

}  // namespace

// After the round with stride s, a member's run covers the s * radix members that end with it.
void scan_on_node(PlanBuilder& plan, NodeStage& node, const Task& task) {
  const int me = node.index();
  const Bytes size = task.input.size();
  const bool is_inclusive = task.collective == Collective::scan;
  const Region spare = is_inclusive ? task.output : plan.scratch(node.is_flat() ? 0 : size);
  Region run = task.input;
  for (std::int64_t stride = 1; stride < node.size(); stride *= node.radix()) {
    std::vector<int> later;
    for (std::int64_t other = me + stride;
         other < std::min<std::int64_t>(node.size(), me + stride * node.radix()); other += stride) {
      later.push_back(static_cast<int>(other));
    }
    Phase phase = node.phase();
    phase.publish(run, later);
    const bool extends_run = is_inclusive || me + stride * node.radix() < node.size();
    for (std::int64_t other = me - stride; other >= 0 && other > me - stride * node.radix();
         other -= stride) {
      const Region earlier = phase.view(static_cast<int>(other), size);
      if (extends_run) {
        plan.reduce(spare, earlier, run);
        run = spare;
      }
      if (!is_inclusive && other == me - 1) plan.copy(task.output, earlier);
      if (!is_inclusive && other != me - 1) plan.reduce(task.output, earlier, task.output);
    }
    phase.finish();
  }
  if (is_inclusive) plan.copy(task.output, run);
}

void shm(PlanBuilder& plan, const Task& task) {
  NodeStage node = stage_of(plan, task);
  const std::array root{task.root};
  switch (task.collective) {
    using enum Collective;
    case barrier: return han::barrier(node);
    case bcast: return node.broadcast(root, whole(task.output), task.output);
    case reduce: return node.reduce(root, whole(task.input), task.output);
    case allreduce: return han::allreduce(node, task);
    case scan:
    case exscan: return scan_on_node(plan, node, task);
    case allgather:
    case allgatherv: return node.broadcast(node.everyone(), task.outputs, task.input);
    case reduce_scatter:
    case reduce_scatter_block: return node.reduce(node.everyone(), task.inputs, task.output);
    case gather:
    case gatherv:
      return node.route(node.only(task.root, task.input), task.is_root() ? task.outputs : node.only(0, {}));
    case scatter:
    case scatterv:
      return node.route(task.is_root() ? task.inputs : node.only(0, {}), node.only(task.root, task.output));
    case alltoall:
    case alltoallv:
    case alltoallw:
      return node.route(node.lends() ? algorithms::stable_inputs(plan, task) : task.inputs, task.outputs);
  }
}

void shm_split(PlanBuilder& plan, const Task& task) {
  NodeStage node = stage_of(plan, task);
  const Blocks inputs(task.input, node.size(), task.unit);
  const Blocks outputs(task.output, node.size(), task.unit);
  const bool has_output = task.collective == Collective::allreduce || task.is_root();
  const Region share = has_output ? outputs[node.index()] : plan.scratch(inputs[node.index()].size());
  node.reduce(node.everyone(), inputs, share);
  if (task.collective == Collective::allreduce) return node.broadcast(node.everyone(), outputs, share);
  node.route(node.only(task.root, share), has_output ? outputs : node.only(0, {}));
}

void shm_tree(PlanBuilder& plan, const Task& task) {
  NodeStage node = stage_of(plan, task);
  const std::array root{task.root};
  if (task.collective == Collective::scatter) return node.scatter(task.root, task.inputs, task.output);
  if (is_reduction(task.collective)) {
    const Region all = task.inputs.all();
    const Region sums = task.is_root() ? plan.scratch(all.size()) : all;
    node.reduce(root, whole(all), sums);
    return node.scatter(task.root, task.inputs.laid_over(sums), task.output);
  }
  node.gather(task.root, task.input, task.outputs);
  if (task.collective != Collective::gather)
    node.broadcast(root, whole(task.outputs.all()), task.outputs.all());
}

}  // namespace tutti::han
