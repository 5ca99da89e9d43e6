// Prefix reductions, inclusive or exclusive, in rank order.
// Cost: the chain takes p - 1 rounds, plus one per further segment, and sends n bytes. Doubling takes
// ceil(log2 p) rounds of n bytes. Source: Hillis and Steele, "Data parallel algorithms" (1986).
#include "algorithms/algorithms.hpp"

namespace tutti::algorithms {
namespace {

/// Puts `earlier` in front of what this member has. Returns the run that ends with this member, if it
/// `passes_on`.
Region prepend(Plan& plan, const Task& task, const Region& earlier, const Region& run, Region& spare,
               bool is_first, bool passes_on) {
  if (task.collective == Collective::scan) {
    plan.reduce(task.output, earlier, run);
    return task.output;
  }
  if (passes_on) {
    if (spare.empty()) spare = plan.scratch(run.size());
    plan.reduce(spare, earlier, run);
  }
  if (is_first) {
    plan.copy(task.output, earlier);
  } else {
    plan.reduce(task.output, earlier, task.output);
  }
  return spare;
}

void keep_own(Plan& plan, const Task& task) {
  if (task.group.index == 0 && task.collective == Collective::scan) plan.copy(task.output, task.input);
}

}  // namespace

static void scan_chain(Plan& plan, const Task& task) {
  const int me = task.group.index;
  const bool passes_on = me + 1 < task.group.size;
  Region run = task.input;
  if (me > 0) {
    const bool lands_in_output =
        task.collective == Collective::exscan && (task.input != task.output || !passes_on);
    const Region landing = lands_in_output ? task.output : plan.scratch(run.size());
    const Plan::Ticket ticket = plan.receive(task.group[me - 1], landing);
    Region spare;
    constexpr Bytes long_vector = 128 << 10;
    // The wait is idle time, in which a long vector can be brought to where its result goes.
    if (run.size() >= long_vector && (task.collective == Collective::scan || passes_on)) {
      if (task.collective == Collective::exscan) spare = plan.scratch(run.size());
      run = task.collective == Collective::scan ? task.output : spare;
      plan.copy(run, task.input);
    }
    plan.wait_receives(ticket);
    run = prepend(plan, task, landing, run, spare, true, passes_on);
  }
  if (passes_on) plan.send(task.group[me + 1], run);
  keep_own(plan, task);
  plan.wait();
}

static void scan_doubling(Plan& plan, const Task& task) {
  const std::int64_t me = task.group.index;
  const Region landing = plan.scratch(me > 0 ? task.input.size() : 0);
  Region run = task.input;
  Region spare;
  for (std::int64_t distance = 1; distance < task.group.size; distance *= 2) {
    if (me >= distance) plan.receive(task.group[me - distance], landing);
    if (me + distance < task.group.size) plan.send(task.group[me + distance], run);
    plan.wait();
    if (me >= distance)
      run = prepend(plan, task, landing, run, spare, distance == 1, me + 2 * distance < task.group.size);
  }
  keep_own(plan, task);
}

Entries scan_entries(Collective collective) {
  switch (collective) {
    using enum Collective;
    case exscan:
    case scan:
      return {{.name = "linear",
               .write = scan_chain,
               .summary = "from rank to rank",
               .cost = "p + m-2 rounds, n",
               .parameters = segmented(),
               .tuned = {1, "linear"},
               .libnbc = {1, "linear"},
               .has_fixed_order = true},
              {.name = "recursive_doubling",
               .write = scan_doubling,
               .summary = "prefixes double in length each round",
               .cost = "log2 p rounds of n",
               .parameters = segmented(),
               .tuned = {2, "recursive_doubling"},
               .libnbc = {2, "recursive_doubling"}}};
    default: return {};
  }
}

}  // namespace tutti::algorithms
