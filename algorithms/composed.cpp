// Collectives made of two others: in and out through rank 0, or a scatter of blocks and then an allgather.
// Cost: the sum of the parts. By blocks, each member sends about 2n bytes for any p.
// Source: Chan, Heimlich, Purkayastha and van de Geijn, "Collective communication: theory, practice, and
// experience" (2007).
#include "algorithms/algorithms.hpp"

namespace tutti::algorithms {

void allreduce_through_root(Plan& plan, const Task& task, TreeShape shape) {
  const Tree tree = shape(task);
  reduce_up(plan, task, tree);
  bcast_down(plan, task, tree);
}

static void allgather_through_root(Plan& plan, const Task& task) {
  gather_up(plan, task, star(task));
  const Task spreading{.group = task.group, .output = task.outputs.all()};
  bcast_down(plan, spreading, knomial_by_size(spreading));
}

static void reduce_scatter_through_root(Plan& plan, const Task& task, TreeShape shape) {
  Task reduction{.commutative = task.commutative, .group = task.group, .input = task.inputs.all()};
  Task scattering{.group = task.group, .output = task.output};
  if (task.is_root()) {
    reduction.output = plan.scratch(reduction.input.size());
    scattering.inputs = task.inputs.laid_over(reduction.output);
  }
  reduce_up(plan, reduction, shape(reduction));
  scatter_down(plan, scattering, star(task));
}

static void allreduce_by_blocks(Plan& plan, const Task& task, Write reduce_scatter, Write allgather) {
  if (is_too_short_to_share(plan, task, task.group.size, "recursive_doubling"))
    return allreduce_exchange(plan, task);
  Task stage = task;
  stage.inputs = Blocks(task.input, task.group.size, task.unit);
  stage.outputs = Blocks(task.output, task.group.size, task.unit);
  stage.input = stage.output = stage.outputs[task.group.index];
  reduce_scatter(plan, stage);
  allgather(plan, stage);
}

static void bcast_by_blocks(Plan& plan, const Task& task, Write allgather) {
  if (is_too_short_to_share(plan, task, task.group.size, "knomial"))
    return bcast_down(plan, task, knomial_by_size(task));
  Task stage = task;
  stage.outputs = Blocks(task.output, task.group.size, 1);
  stage.input = stage.outputs[task.group.index];
  stage.holder = task.root;

  // Each block lands in its final place, so the scatter needs no relay buffer.
  const Tree tree = knomial(task);
  const auto blocks_of = [&](const Subtree& subtree) {
    return stage.outputs.span(subtree.first, subtree.count);
  };
  if (tree.parent >= 0) plan.wait_receives(plan.receive(task.group[tree.parent], blocks_of(tree.own)));
  for (const Subtree& child : tree.children) plan.send(task.group[child.head], blocks_of(child));
  plan.wait();
  allgather(plan, stage);
}

static Entries composed_allreduce_entries() {
  return {{.name = "basic_linear",
           .write = with<allreduce_through_root, star>,
           .summary = "reduce at rank 0, which sends to all",
           .cost = "2 rounds of p-1 messages at rank 0",
           .tuned = {1, "basic_linear"},
           .aliases = {"linear"}},
          {.name = "nonoverlapping",
           .write = with<allreduce_through_root, knomial_by_size>,
           .summary = "up and down a tree that suits the size",
           .cost = "2 log_k p rounds of n",
           .parameters = segmented({{Parameter::radix, 0, 0, largest_count,
                                     "ranks that meet in one round; 0 is more for shorter vectors"}}),
           .tuned = {2, "nonoverlapping"}},
          {.name = "binomial",
           .write = with<allreduce_through_root, knomial>,
           .summary = "up and down a k-nomial tree",
           .cost = "2 log_k p rounds of n",
           .parameters = segmented({radix(2)}),
           .libnbc = {2, "binomial"},
           .aliases = {"knomial"}},
          {.name = "ring",
           .write = with<allreduce_by_blocks, reduce_scatter_ring, allgather_ring>,
           .summary = "reduce-scatter and allgather round a ring",
           .cost = "2(p-1) rounds, 2n",
           .parameters = {segment_per_message(0), window()},
           .needs = commutative_only,
           .tuned = {4, "ring"},
           .libnbc = {1, "ring"},
           .scope = SegmentScope::times_ranks},
          {.name = "segmented_ring",
           .write = with<allreduce_by_blocks, reduce_scatter_ring, allgather_ring>,
           .summary = "ring, in segments",
           .cost = "2(p-1) m rounds, overlapped; 2n",
           .parameters = {segment_per_message(1024 * kib), window()},
           .needs = commutative_only,
           .tuned = {5, "segmented_ring"},
           .scope = SegmentScope::times_ranks},
          {.name = "circulant",
           .write = with<allreduce_by_blocks, reduce_scatter_circulant, allgather_circulant>,
           .summary = "reduce-scatter and allgather without folding, for any p",
           .cost = "2 log2 p rounds, 2n",
           .parameters = segmented(),
           .needs = commutative_only},
          {.name = "pairwise",
           .write = with<allreduce_by_blocks, reduce_scatter_pairwise, allgather_direct>,
           .summary = "send each share straight to its rank, and the results straight back",
           .cost = "2 rounds of p-1 messages, 2n",
           .parameters = {segment_per_message(0), window()},
           .needs = commutative_only,
           .scope = SegmentScope::times_ranks}};
}

Entries composed_entries(Collective collective) {
  const bool is_regular = !is_irregular(collective);
  const std::string_view through_root = is_regular ? "basic_linear" : "non_overlapping";
  switch (collective) {
    using enum Collective;
    case allgather:
    case allgatherv:
      return {{.name = is_regular ? "linear" : "default",
               .write = allgather_through_root,
               .summary = "gather to rank 0, then broadcast",
               .cost = "2 stages; rank 0 moves up to p^2 b",
               .tuned = {1, is_regular ? "linear" : "default"},
               .aliases = {"basic_linear"}}};
    case allreduce: return composed_allreduce_entries();
    case bcast:
      return {{.name = "scatter_allgather",
               .write = with<bcast_by_blocks, allgather_doubling>,
               .summary = "binomial scatter, then recursive doubling",
               .cost = "2 log2 p rounds, 2n",
               .tuned = {8, "scatter_allgather"}},
              {.name = "scatter_allgather_ring",
               .write = with<bcast_by_blocks, allgather_ring>,
               .summary = "binomial scatter, then a ring",
               .cost = "log2 p + p-1 rounds, 2n",
               .tuned = {9, "scatter_allgather_ring"}}};
    case reduce_scatter:
    case reduce_scatter_block:
      return {{.name = through_root,
               .write = with<reduce_scatter_through_root, knomial_by_size>,
               .summary = "reduce at rank 0, which scatters",
               .cost = "log2 p + 1 rounds of p b",
               .tuned = {1, through_root},
               .aliases = {"linear", "nonoverlapping"}}};
    default: return {};
  }
}

}  // namespace tutti::algorithms
