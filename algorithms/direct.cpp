// Every block goes straight to its destination. In step d a member sends to the one d ahead and receives from
// the one d behind, so that no member is everyone's target at once.
// Cost: p - 1 messages and the least possible bytes. Source: Thakur, Rabenseifner and Gropp (2005).
#include <algorithm>

#include "algorithms/algorithms.hpp"
#include "coll_base/rules/rule.hpp"

namespace tutti::algorithms {
namespace {

/// At most `most` steps are in flight; 0 is no limit.
template <class BlockFor>
void exchange(Plan& plan, const Task& task, int most, BlockFor block_for) {
  const Group& group = task.group;
  const int me = group.index;
  const int steps = group.size - 1;
  const int window = most == 0 ? steps : std::min(most, steps);
  List<Plan::Ticket> received(group.size);
  List<Plan::Ticket> sent(group.size);
  plan.handling.fragment = has_common_size(task.collective) ? 0 : task[Parameter::segment];
  if (plan.handling.fragment != 0) plan.handling.is_eager = true;
  const auto receive = [&](int step) {
    received[step] = plan.receive(group[me - step], task.outputs[me - step]);
  };
  const auto send = [&](int step) { sent[step] = plan.send(group[me + step], block_for(me + step)); };

  // Sends come first. The answer that a receive gives to a waiting sender would let that rank's data go ahead
  // of its answer to this rank's send, and the two directions would take turns.
  for (int step = 1; step <= window; ++step) send(step);
  for (int step = 1; step <= window; ++step) receive(step);
  plan.copy(task.outputs[me], block_for(me));
  for (int step = window + 1; step <= steps; ++step) {
    plan.wait_receives(received[step - window]);
    plan.wait_sends(sent[step - window]);
    send(step);
    receive(step);
  }
  plan.wait();
}

void alltoall(Plan& plan, const Task& task, int most) {
  const Blocks inputs = stable_inputs(plan, task);
  exchange(plan, task, most, [&](int member) { return inputs[member]; });
}

}  // namespace

Blocks stable_inputs(Plan& plan, const Task& task) {
  if (!task.exchanges_in_place) return task.inputs;
  // The member's own block stays where it is. Later phases find the others where the first one put them.
  const int me = task.group.index;
  if (task.phase == 0)
    task.kept->push_back(plan.scratch(task.inputs.span(me + 1, task.group.size - 1).size()));
  Cutter room(task.phase == 0 ? task.kept->back() : task.kept->front());
  return Blocks::generate(task.inputs.count(), [&](int member) {
    if (member == me) return task.inputs[member];
    Region aside = room.take(task.inputs[member].size());
    if (task.phase == 0) plan.copy(aside, task.inputs[member]);
    return aside;
  });
}

static void alltoall_direct(Plan& plan, const Task& task) {
  alltoall(plan, task, task.count(Parameter::requests));
}

static void alltoall_pairwise(Plan& plan, const Task& task) { alltoall(plan, task, 1); }

void allgather_direct(Plan& plan, const Task& task) {
  // A lone reader fetches a fresh copy faster. With several, it matters more that they can start at once.
  const Region own =
      task.group.size == 2 ? task.outputs[task.group.index].slice(0, task.input.size()) : task.input;
  plan.copy(own, task.input);
  exchange(plan, task, 0, [&](int) { return own; });
}

void reduce_scatter_pairwise(Plan& plan, const Task& task) {
  const Group& group = task.group;
  const int me = group.index;
  const int steps = group.size - 1;
  const int most = task.count(Parameter::requests);
  const int window = most == 0 ? steps : std::min(most, steps);
  List<Region> landings(window);
  for (Region& landing : landings) landing = plan.scratch(task.output.size());
  List<Plan::Ticket> received(window);

  Region partial = task.inputs[me];
  for (int first = 1; first <= steps; first += window) {
    const int batch = std::min(window, group.size - first);
    for (int i = 0; i < batch; ++i) received[i] = plan.receive(group[me - first - i], landings[i]);
    for (int i = 0; i < batch; ++i) plan.send(group[me + first + i], task.inputs[me + first + i]);
    for (int i = 0; i < batch; ++i) {
      plan.wait_receives(received[i]);
      plan.reduce(task.output, landings[i], partial);
      partial = task.output;
    }
    plan.wait();
  }
  plan.copy(task.output, partial);
}

// The root asks each member in turn, and moves on once the head of that member's block is in. In gatherv it
// cannot know whether a rest follows, so a block is one message, and it does not wait for a long one.
static void gather_on_request(Plan& plan, const Task& task) {
  const Bytes segment = task[Parameter::segment] == 0 ? unbounded : task[Parameter::segment];
  const Bytes head = has_common_size(task.collective) ? segment : unbounded;
  const auto takes_part = [&](const Region& block) { return !block.empty() || plan.sends_empty; };
  if (task.is_root()) {
    for (int step = 1; step < task.group.size; ++step) {
      const int rank = task.group[task.root + step];
      const Region block = task.outputs[task.root + step];
      if (!takes_part(block)) continue;
      const Plan::Ticket ticket = plan.receive(rank, block.slice(0, head));
      if (block.size() > head) plan.receive(rank, block.slice(head, unbounded));
      plan.send_signal(rank);
      plan.wait_receives(std::min(block.size(), head) <= segment ? ticket : ticket - 1);
    }
    plan.copy(task.outputs[task.root], task.input);
  } else if (takes_part(task.input)) {
    plan.receive_signal(task.group[task.root]);
    plan.wait();
    plan.send(task.group[task.root], task.input.slice(0, head));
    if (task.input.size() > head) plan.send(task.group[task.root], task.input.slice(head, unbounded));
  }
  plan.wait();
}

static Entries alltoall_entries(Collective collective) {
  const bool is_regular = collective == Collective::alltoall;
  const bool in_tuned = collective != Collective::alltoallw;
  const std::string_view linear = is_regular ? "linear" : "basic_linear";
  Entries entries{{.name = linear,
                   .write = alltoall_direct,
                   .summary = "start all messages at once",
                   .cost = "1 round of p-1 messages",
                   .parameters = is_regular ? segmented() : Specs{},
                   .tuned = only_if(in_tuned, {1, linear}),
                   .libnbc = {1, "linear"},
                   .aliases = {is_regular ? "basic_linear" : "linear"}},
                  {.name = "pairwise",
                   .write = alltoall_pairwise,
                   .summary = "one pair of messages at a time",
                   .cost = "p-1 rounds of b",
                   .tuned = only_if(in_tuned, {2, "pairwise"}),
                   .libnbc = {2, "pairwise"}},
                  {.name = "linear_sync",
                   .write = alltoall_direct,
                   .summary = "a sliding window of messages",
                   .cost = "(p-1)/requests rounds",
                   .parameters = {requests(8)},
                   .tuned = only_if(is_regular, {4, "linear_sync"})}};
  if (!is_regular) {
    entries.back().parameters.push_back(
        segment(0, "the longest piece of a block; 0 leaves that to the network's eager limit"));
    entries.back().scope = SegmentScope::left_to_algorithm;
    return entries;
  }
  entries.push_back({.name = "two_proc",
                     .write = alltoall_direct,
                     .summary = "one swap",
                     .cost = "1 round, b",
                     .needs = two_ranks,
                     .tuned = {5, "two_proc"}});
  return entries;
}

Entries direct_entries(Collective collective) {
  const bool is_regular = !is_irregular(collective);
  switch (collective) {
    using enum Collective;
    case allgather:
    case allgatherv:
      return {{.name = "two_proc",
               .write = allgather_direct,
               .summary = "one swap",
               .cost = "1 round, b",
               .needs = two_ranks,
               .tuned = {is_regular ? 6 : 5, "two_proc"},
               .is_direct = unless_segmented},
              {.name = "direct_messaging",
               .write = allgather_direct,
               .summary = "send the block to every rank",
               .cost = "1 round of p-1 messages",
               .parameters = segmented(),
               .tuned = only_if(is_regular, {8, "direct_messaging"}),
               .libnbc = only_if(is_regular, {1, "linear"}),
               .aliases = {"direct"},
               .is_direct = unless_segmented}};
    case reduce_scatter:
    case reduce_scatter_block:
      return {{.name = "pairwise",
               .write = reduce_scatter_pairwise,
               .summary = "send each block straight to its rank",
               .cost = "(p-1)/requests rounds, (p-1) b",
               .parameters = segmented({requests(8)}),
               .needs = commutative_only}};
    case alltoall:
    case alltoallv:
    case alltoallw: return alltoall_entries(collective);
    case gather:
    case gatherv:
      return {{.name = "linear_sync",
               .write = gather_on_request,
               .summary = "the root asks one rank after the other",
               .cost = "2(p-1) rounds, (p-1) b",
               .parameters = {segment(
                   32 * kib, "bytes that the root waits for before it asks the next rank; 0 is all")},
               .tuned = only_if(is_regular, {3, "linear_sync"}),
               .scope = SegmentScope::left_to_algorithm}};
    default: return {};
  }
}

}  // namespace tutti::algorithms
