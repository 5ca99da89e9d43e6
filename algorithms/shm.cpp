// Collectives on one node, through shared memory. A long call goes in segments, so the writer's copy of one
// overlaps the readers' copy of the one before. Cost: two copies of each byte, of which a reduction replaces
// the second, or one copy with `single_copy`. Source: Jain et al., "Framework for scalable intra-node
// collective operations using shared memory" (2018).
#include "algorithms/algorithms.hpp"
#include "algorithms/on_node.hpp"

namespace tutti::algorithms {
namespace {

OnNode node_of(Plan& plan, const Task& task) {
  return {plan, task, *task.schedule->decision().whole, task.schedule->fragment()};
}

/// One function for each collective keeps the path of a small call short.
template <Collective Which>
[[gnu::flatten]] void shm(Plan& plan, const Task& task) {
  OnNode node = node_of(plan, task);
  switch (Which) {
    using enum Collective;
    case barrier:
      if (node.is_flat()) return node.barrier();
      node.signal_in(0);
      return node.signal_out(0);
    case bcast: return node.broadcast(task.root, task.output);
    case reduce: return node.reduce(task.root, task.input, task.output);
    case allreduce:
      if (node.is_flat()) return node.allreduce(task.input, task.output);
      node.reduce(0, task.input, task.output);
      return node.broadcast(0, task.output);
    case scan:
    case exscan: return node.scan();
    case allgather:
    case allgatherv: return node.allgather({}, task.outputs, task.input);
    case reduce_scatter:
    case reduce_scatter_block: return node.reduce_scatter({}, task.inputs, task.output);
    case gather:
    case gatherv: return node.gather_directly(task.root, task.input, task.outputs);
    case scatter:
    case scatterv: return node.scatter_directly(task.root, task.inputs, task.output);
    case alltoall:
    case alltoallv:
    case alltoallw: return node.alltoall(task.inputs, task.outputs, task.exchanges_in_place);
    default: std::unreachable();
  }
}

constexpr auto shm_for = []<std::size_t... Index>(std::index_sequence<Index...>) {
  return std::array<Write, sizeof...(Index)>{shm<global_collectives[Index]>...};
}(std::make_index_sequence<global_collectives.size()>());

void shm_split(Plan& plan, const Task& task) {
  OnNode node = node_of(plan, task);
  const Blocks inputs(task.input, node.size(), task.unit);
  const Blocks outputs(task.output, node.size(), task.unit);
  const bool has_output = task.collective == Collective::allreduce || task.is_root();
  const Region share = has_output ? outputs[node.index()] : plan.scratch(inputs[node.index()].size());
  node.reduce_scatter({}, inputs, share);
  if (task.collective == Collective::allreduce) return node.allgather({}, outputs, share);
  node.gather_directly(task.root, share, outputs);
}

void shm_tree(Plan& plan, const Task& task) {
  OnNode node = node_of(plan, task);
  if (task.collective == Collective::scatter) return node.scatter(task.root, task.inputs, task.output);
  if (is_reduction(task.collective)) {
    const Region all = task.inputs.all();
    const Region sums = task.is_root() ? plan.scratch(all.size()) : all;
    node.reduce(task.root, all, sums);
    return node.scatter(task.root, task.inputs.laid_over(sums), task.output);
  }
  node.gather(task.root, task.input, task.outputs);
  if (task.collective != Collective::gather) node.broadcast(task.root, task.outputs.all());
}

}  // namespace

Algorithm shm_entry(Collective collective, Algorithm entry, bool has_segment_for_all_blocks) {
  using enum Collective;
  if (collective != barrier) {
    entry.parameters.push_back(
        has_segment_for_all_blocks
            ? segment(256 * kib, "bytes in a segment of all blocks together; 0 is one piece")
            : segment(64 * kib));
    if (has_common_size(collective)) entry.parameters.push_back(window(1));
    // The others overwrite what they send.
    if (!EnumSet{allreduce, scan, exscan}.contains(collective) || entry.write == shm_split)
      entry.parameters.push_back(single_copy);
  }
  entry.needs = {Need::one_node};
  entry.scope = has_segment_for_all_blocks ? SegmentScope::over_ranks : SegmentScope::as_given;
  entry.levels = whole_only;
  entry.is_for_shared_memory = true;
  return entry;
}

Entries shm_entries(Collective collective) {
  using enum Collective;
  Entries entries;
  const auto add = [&](Algorithm entry, bool has_segment_for_all_blocks) {
    entry.has_fixed_order = is_reduction(collective) && !is_prefix(collective);
    if (entry.has_fixed_order) entry.parameters.push_back(ordered);
    entries.push_back(shm_entry(collective, std::move(entry), has_segment_for_all_blocks));
  };
  if (is_vector(collective) || collective == barrier) {
    add({.name = "shm",
         .write = shm_for[index_of(collective)],
         .summary = "shared memory: flat up to radix ranks, else a tree over caches and NUMA nodes",
         .cost = "1 to log_k p hops a segment",
         .parameters = {radix(8)}},
        false);
  } else {
    add({.name = "shm",
         .write = shm_for[index_of(collective)],
         .summary = "shared memory: every rank reads its blocks from their writers",
         .cost = "1 hop a segment"},
        !EnumSet{allgather, allgatherv, gather, gatherv}.contains(collective));
  }
  if (!is_reduction(collective)) {
    entries.back().is_direct = [](const Parameters& parameters, int ranks) {
      return parameters[Parameter::radix] == 0 || ranks <= parameters.count(Parameter::radix);
    };
  }
  if (collective == allreduce || collective == reduce) {
    add({.name = "shm_split",
         .write = shm_split,
         .summary = "shared memory: each rank reduces a share of the vector",
         .cost = "2 hops a segment, n reduced per rank"},
        false);
  }
  if (EnumSet{allgather, allgatherv, gather, scatter, reduce_scatter, reduce_scatter_block}.contains(
          collective)) {
    add({.name = "shm_tree",
         .write = shm_tree,
         .summary = "shared memory: along a tree over caches and NUMA nodes",
         .cost = "log_k p hops each way",
         .parameters = {radix(8)}},
        true);
  }
  return entries;
}

}  // namespace tutti::algorithms
