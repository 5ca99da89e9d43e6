// Blocks travel from neighbour to neighbour.
// Cost: p - 1 rounds of one block (p / 2 rounds of two for the neighbour exchange), the least possible bytes.
// Sources: Thakur, Rabenseifner and Gropp (2005); Chen, Zhang, Zhang and Yuan, "Performance evaluation of
// allgather algorithms on terascale Linux cluster with fast Ethernet" (2005).
#include <array>

#include "algorithms/algorithms.hpp"

namespace tutti::algorithms {

void pass_blocks(Plan& plan, const Task& task, int to, const Region& sent, int from, const Region& received) {
  if (task.group.index != task.holder) plan.receive(task.group[from], received);
  if (wrap(to, task.group.size) != task.holder) plan.send(task.group[to], sent);
}

void allgather_ring(Plan& plan, const Task& task) {
  const int me = task.group.index;
  plan.copy(task.outputs[me], task.input);
  for (int round = 0; round + 1 < task.group.size; ++round) {
    pass_blocks(plan, task, me + 1, task.outputs[me - round], me - 1, task.outputs[me - round - 1]);
    plan.wait();
  }
}

static void allgather_neighbor(Plan& plan, const Task& task) {
  if (task.group.size % 2 != 0) {
    plan.note({"ring", "the number of ranks is odd"});
    return allgather_ring(plan, task);
  }
  const int me = task.group.index;
  plan.copy(task.outputs[me], task.input);
  pass_blocks(plan, task, me ^ 1, task.outputs[me], me ^ 1, task.outputs[me ^ 1]);
  plan.wait();
  const int own_pair = me & ~1;
  int newest_pair = own_pair;
  for (int round = 1; round < task.group.size / 2; ++round) {
    const int direction = (me + round) % 2 == 0 ? 1 : -1;
    const int arriving_pair = own_pair + direction * 2 * ((round + 1) / 2);
    pass_blocks(plan, task, me + direction, task.outputs.span(newest_pair, 2), me + direction,
                task.outputs.span(arriving_pair, 2));
    plan.wait();
    newest_pair = arriving_pair;
  }
}

void reduce_scatter_ring(Plan& plan, const Task& task) {
  const int me = task.group.index;
  const int rounds = task.group.size - 1;
  const Bytes largest = task.inputs.largest();
  const bool ends_in_output = task.output != task.inputs[me];
  const int rounds_in_scratch = rounds - (ends_in_output ? 1 : 0);
  const std::array landings{plan.scratch(rounds_in_scratch > 0 ? largest : 0),
                            plan.scratch(rounds_in_scratch > 1 ? largest : 0)};
  Region partial = task.inputs[me - 1];
  for (int round = 0; round < rounds; ++round) {
    const Region own_share = task.inputs[me - round - 2];
    const Region landing =
        round < rounds_in_scratch ? landings[round % 2].slice(0, own_share.size()) : task.output;
    plan.receive(task.group[me - 1], landing);
    plan.send(task.group[me + 1], partial);
    plan.wait();
    partial = round + 1 == rounds ? task.output : landing;
    plan.reduce(partial, partial == landing ? own_share : landing, partial);
  }
  plan.copy(task.output, partial);
}

static void barrier_double_ring(Plan& plan, const Task& task) {
  const int me = task.group.index;
  for (int lap = 0; lap < 2 && task.group.size > 1; ++lap) {
    plan.receive_signal(task.group[me - 1]);
    if (me != 0) plan.wait();
    plan.send_signal(task.group[me + 1]);
    plan.wait();
  }
}

Entries ring_entries(Collective collective) {
  const bool is_regular = !is_irregular(collective);
  switch (collective) {
    using enum Collective;
    case allgather:
    case allgatherv:
      return {{.name = "ring",
               .write = allgather_ring,
               .summary = "pass blocks round a ring",
               .cost = "p-1 rounds, (p-1) b",
               .parameters = segmented(),
               .tuned = {is_regular ? 4 : 3, "ring"}},
              {.name = "neighbor",
               .write = allgather_neighbor,
               .summary = "swap pairs of blocks left and right in turn; ring for odd p",
               .cost = "p/2 rounds, (p-1) b",
               .tuned = {is_regular ? 5 : 4, "neighbor"}}};
    case barrier:
      return {{.name = "double_ring",
               .write = barrier_double_ring,
               .summary = "a token goes round twice",
               .cost = "2p rounds",
               .tuned = {2, "double_ring"}}};
    case reduce_scatter:
    case reduce_scatter_block:
      return {{.name = "ring",
               .write = reduce_scatter_ring,
               .summary = "pass partial sums round a ring",
               .cost = "p-1 rounds, (p-1) b",
               .parameters = segmented(),
               .needs = commutative_only,
               .tuned = only_if(!is_regular, {3, "ring"})}};
    default: return {};
  }
}

}  // namespace tutti::algorithms
