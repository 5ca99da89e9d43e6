// A prefix passes along groups of up to `radix` consecutive ranks of one node, within which each rank reads
// the earlier ones. Between nodes it travels as a message, so any placement works. No rank waits for a later
// one, which lets segments and back-to-back calls overlap.
// Cost: p / radix hops, or two for each group of several ranks, and up to radix - 1 reductions of n.
// Source: Sanders and Traeff, "Parallel prefix (scan) algorithms for MPI" (2006), for the linear pipeline.
#include "algorithms/algorithms.hpp"
#include "algorithms/on_node.hpp"

namespace tutti::algorithms {
namespace {

void node_chain(Plan& plan, const Task& task) {
  OnNode node(plan, task, *task.schedule->decision().whole, 0);
  const int rank = task.group.index;
  const int me = node.index();
  const auto is_in_my_run = [&](int member) {
    return member >= 0 && member < node.size() && node.rank(member) - rank == member - me;
  };
  const int radix = std::max(task.count(Parameter::radix), 1);
  int first = me;
  while (first % radix != 0 && is_in_my_run(first - 1)) --first;
  int last = me;
  while ((last + 1) % radix != 0 && is_in_my_run(last + 1)) ++last;

  // The first of a group tells the others all that comes before them, and the rest only add their own.
  const auto share_with_later = [&](const Region& data) {
    plan.share(last - me, [rank](int step) { return rank + 1 + step; }, data);
  };
  const bool is_in_place = task.input == task.output;
  node.begin(is_in_place);
  if (me != first) share_with_later(task.input);

  const int earlier_ranks = me > first ? me - first : rank > 0 ? 1 : 0;
  const bool passes_on = me == last ? rank + 1 < task.group.size : me == first;
  Region run = task.input;
  if (task.collective == Collective::scan) {
    for (int step = 1; step <= earlier_ranks; ++step, run = task.output)
      plan.absorb(task.output, rank - step, run);
  } else if (earlier_ranks > 0) {
    const Region earlier = is_in_place && passes_on ? plan.scratch(run.size()) : task.output;
    plan.wait_receives(plan.receive(rank - 1, earlier));
    for (int step = 2; step <= earlier_ranks; ++step) plan.absorb(earlier, rank - step, earlier);
    if (passes_on) plan.reduce(run = plan.scratch(run.size()), earlier, task.input);
    plan.copy(task.output, earlier);
  }
  plan.handling.is_buffered = false;
  if (passes_on) me == last ? static_cast<void>(plan.send(rank + 1, run)) : share_with_later(run);
  if (task.collective == Collective::scan) plan.copy(task.output, run);
  node.finish();
}

}  // namespace

Entries node_chain_entries(Collective collective) {
  if (!is_prefix(collective)) return {};
  return {shm_entry(collective,
                    {.name = "shm_chain",
                     .write = node_chain,
                     .summary = "shared memory: from rank to rank",
                     .cost = "p + m-2 hops, n reduced per rank",
                     .has_fixed_order = true},
                    false),
          {.name = "node_chain",
           .write = node_chain,
           .summary = "from group to group: through shared memory on a node, by message between nodes",
           .cost = "2 p/k + m-2 hops, (k-1) n reduced per rank",
           .parameters = {{Parameter::radix, 4, 1, largest_count, "consecutive ranks of a node in one group"},
                          segment(48 * kib),
                          window()},
           .levels = whole_only,
           .is_for_shared_memory = true}};
}

}  // namespace tutti::algorithms
