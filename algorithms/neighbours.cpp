// Neighbourhood collectives: one message along each edge of the topology, so a rank waits only for its
// neighbours. In the allgather forms, the neighbours on a node read one copy.
// Cost: one round, with as many messages as the rank has edges.
// Source: Hoefler and Schneider, "Optimization principles for collective neighborhood communications" (2012).
#include "algorithms/algorithms.hpp"
#include "coll_base/schedule.hpp"

namespace tutti::algorithms {
namespace {

void send_to_neighbours(Plan& plan, const Task& task, const Neighbourhood& neighbourhood) {
  const auto& sends = neighbourhood.sends;
  if (sends_one_block(task.collective) && sends.size() > 1 && !neighbourhood.sends_twice_to_a_rank &&
      !task.inputs[0].empty()) {
    plan.share(static_cast<int>(sends.size()), [&](int edge) { return sends[edge].rank; }, task.inputs[0]);
  } else {
    for (const auto& [rank, block] : sends) plan.send(rank, task.inputs[block]);
  }
  for (const auto& [input, output] : neighbourhood.loops) {
    if (task.inputs[input].size() > task.outputs[output].size()) plan.note_truncation();
    plan.copy(task.outputs[output], task.inputs[input]);
  }
}

[[gnu::flatten]] void along_edges(Plan& plan, const Task& task) {
  const Neighbourhood& neighbourhood = *task.schedule->call().neighbourhood;
  plan.handling.is_for_shared_memory = task.schedule->decision().whole->algorithm->is_for_shared_memory;
  plan.handling.fragment = task.schedule->fragment();
  plan.handling.single_copy = task[Parameter::single_copy];
  send_to_neighbours(plan, task, neighbourhood);
  for (const auto& [rank, block] : neighbourhood.receives) plan.receive(rank, task.outputs[block]);
}

}  // namespace

Entries neighbourhood_entries(Collective collective) {
  constexpr auto always = [](const Parameters& /*parameters*/, int /*ranks*/) { return true; };
  return {{.name = "linear",
           .write = along_edges,
           .summary = "start the messages of all edges at once",
           .cost = "1 round of a message per edge",
           .aliases = {"basic_linear"},
           .levels = whole_only,
           .is_direct = always},
          shm_entry(collective,
                    {.name = "shm",
                     .write = along_edges,
                     .summary = "shared memory: every rank reads its blocks from its neighbours",
                     .cost = "1 hop a segment",
                     .is_direct = always},
                    false)};
}

}  // namespace tutti::algorithms
