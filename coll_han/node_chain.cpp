// A prefix passes along groups of up to `radix` consecutive ranks of one node, within which each rank reads
// the earlier ones. Between nodes it travels as a message, so any placement works. No rank waits for a later
// one, which lets segments and back-to-back calls overlap.
// Cost: p / radix hops, or two for each group of several ranks, and up to radix - 1 reductions of n.
// Source: Sanders and Traeff, "Parallel prefix (scan) algorithms for MPI" (2006), for the linear pipeline.
#include <numeric>

#include "coll_han/shm.hpp"

namespace tutti::han {

void node_chain(PlanBuilder& plan, const Task& task) {
  const Layout& layout = *task.schedule->site().layout;
  const int rank = task.group.index;
  const auto [node, me] = layout.seat_of(rank);
  const int members = layout.ranks_on(node);
  const auto is_in_my_run = [&, node = node, me = me](int member) {
    return member >= 0 && member < members && layout.member(node, member) - rank == member - me;
  };
  const int radix = std::max(task.parameters.count(Parameter::radix), 1);
  int first = me;
  while (first % radix != 0 && is_in_my_run(first - 1)) --first;
  int last = me;
  while ((last + 1) % radix != 0 && is_in_my_run(last + 1)) ++last;
  std::vector<int> readers(last - me);
  std::iota(readers.begin(), readers.end(), me + 1);

  const Bytes size = task.input.size();
  const bool is_inclusive = task.collective == Collective::scan;
  const bool passes_on = me == last ? rank + 1 < task.group.size : me == first;
  const auto room = [&] {
    return task.input == task.output || is_inclusive ? plan.scratch(size) : task.output;
  };
  Phase phase(plan, members, 0);
  if (me != first) phase.publish(task.input, readers);

  Region earlier;
  if (me > first + 1) {
    plan.fold(earlier = room(), me - first, -1,
              [&](int operand) { return phase.view(first + operand, size); });
  } else if (is_in_my_run(me - 1)) {
    earlier = phase.view(me - 1, size);
  } else if (rank > 0) {
    plan.wait_receives(plan.receive(rank - 1, earlier = room()));
  }

  Region run = task.input;
  if (rank > 0 && (is_inclusive || passes_on)) {
    run = is_inclusive ? task.output : plan.scratch(size);
    plan.reduce(run, earlier, task.input);
  }
  if (passes_on && is_in_my_run(me + 1)) {
    phase.publish(run, me == last ? std::vector{me + 1} : readers);
  } else if (passes_on) {
    plan.send(rank + 1, run);
  }
  if (is_inclusive || rank > 0) plan.copy(task.output, is_inclusive ? run : earlier);
  phase.finish();
}

}  // namespace tutti::han
