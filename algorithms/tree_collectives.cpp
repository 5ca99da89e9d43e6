// Collectives along a tree of any shape: data flows from the root to the leaves, or the other way.
// Cost: the tree's height in rounds, plus one round per further segment; a member sends or receives once
// per child. Source: Thakur, Rabenseifner and Gropp, "Optimization of collective communication operations
// in MPICH" (2005).
#include <algorithm>

#include "algorithms/algorithms.hpp"

namespace tutti::algorithms {
namespace {

/// Bounds a reduction's scratch, whatever the number of children.
constexpr Bytes landing_bytes = Bytes{4} << 20;

}  // namespace

void bcast_down(Plan& plan, const Task& task, const Tree& tree) {
  if (tree.parent >= 0) plan.wait_receives(plan.receive(task.group[tree.parent], task.output));
  const auto child_rank = [&](int child) { return task.group[tree.children[child].head]; };
  plan.share(static_cast<int>(tree.children.size()), child_rank, task.output);
  plan.wait();
}

void reduce_up(Plan& plan, const Task& task, const Tree& tree) {
  const int me = task.group.index;
  const Bytes size = task.input.size();
  if (size == 0) return;
  const bool is_leaf = tree.children.empty() && tree.parent >= 0;
  const Region result = is_leaf ? task.input : tree.parent < 0 ? task.output : plan.scratch(size);
  List<Subtree> operands = operands_of(tree, {me, me, 1}, task.commutative);
  const auto count = static_cast<int>(operands.size());
  // The fold starts with the last operand. If that is a child's it can land in the result, which saves a
  // buffer.
  const bool is_result_free = task.input != result;
  if (task.commutative && is_result_free && count > 1) std::swap(operands[count - 1], operands[count - 2]);

  // Receives run ahead of the fold, through a ring of landing places. The fold holds two operands at first.
  List<Region> landings(std::min<Bytes>(count, std::max<Bytes>(landing_bytes / size, 2)));
  const auto depth = static_cast<int>(landings.size());
  const auto landing_of = [&](int operand) {
    if (operand == count - 1 && is_result_free) return result;
    Region& landing = landings[operand % depth];
    return landing.empty() ? landing = plan.scratch(size) : landing;
  };
  List<Plan::Ticket> tickets(count);
  int unposted = count - 1;
  int aliased = -1;
  for (int i = 0; i < count; ++i) {
    if (operands[i].head == me && task.input == result) aliased = i;
  }
  plan.fold(result, count, aliased, [&](int wanted) {
    for (const int oldest = wanted == count - 2 ? count - 1 : wanted; unposted > std::max(oldest - depth, -1);
         --unposted) {
      if (operands[unposted].head != me)
        tickets[unposted] = plan.receive(task.group[operands[unposted].head], landing_of(unposted));
    }
    plan.wait_receives(tickets[wanted]);
    return operands[wanted].head == me ? task.input : landing_of(wanted);
  });
  if (tree.parent >= 0) plan.send(task.group[tree.parent], result);
  plan.wait();
}

namespace {

/// Where a member keeps the blocks of its subtree: the root in their places, others in one buffer.
class Relay {
 public:
  Relay(Plan& plan, const Task& task, const Tree& tree, const Blocks& blocks, const Region& own)
      : blocks_(blocks), first_(tree.own.first), is_root_(tree.parent < 0), own_(own), all_(own) {
    if (!is_root_ && tree.children.empty()) return;
    if (!is_root_) all_ = plan.scratch(blocks.span(first_, tree.own.count).size());
    own_ = of({.first = task.group.index});
  }
  const Region& own() const { return own_; }
  const Region& all() const { return all_; }
  Region of(const Subtree& run) const {
    Region theirs = blocks_.span(run.first, run.count);
    if (is_root_) return theirs;
    return all_.slice(blocks_.span(first_, wrap(run.first - first_, blocks_.count())).size(), theirs.size());
  }

 private:
  const Blocks& blocks_;
  int first_;
  bool is_root_;
  Region own_;
  Region all_;
};

}  // namespace

void gather_up(Plan& plan, const Task& task, const Tree& tree) {
  const Relay relay(plan, task, tree, task.outputs, task.input);
  for (const Subtree& child : tree.children) plan.receive(task.group[child.head], relay.of(child));
  plan.copy(relay.own(), task.input);
  plan.wait_receives();
  if (tree.parent >= 0) plan.send(task.group[tree.parent], relay.all());
  plan.wait();
}

void scatter_down(Plan& plan, const Task& task, const Tree& tree) {
  const Relay relay(plan, task, tree, task.inputs, task.output);
  if (tree.parent >= 0) plan.wait_receives(plan.receive(task.group[tree.parent], relay.all()));
  const std::uint64_t most = task[Parameter::requests];
  for (const Subtree& child : tree.children) {
    const Plan::Ticket ticket = plan.send(task.group[child.head], relay.of(child));
    if (most != 0 && ticket >= most) plan.wait_sends(static_cast<Plan::Ticket>(ticket - most + 1));
  }
  plan.copy(task.output, relay.own());
  plan.wait();
}

void signal_up(Plan& plan, const Task& task, const Tree& tree) {
  for (const Subtree& child : tree.children) plan.receive_signal(task.group[child.head]);
  plan.wait();
  if (tree.parent >= 0) plan.send_signal(task.group[tree.parent]);
}

void signal_down(Plan& plan, const Task& task, const Tree& tree) {
  if (tree.parent >= 0) plan.receive_signal(task.group[tree.parent]);
  plan.wait();
  for (const Subtree& child : tree.children) plan.send_signal(task.group[child.head]);
  plan.wait();
}

static void barrier_along(Plan& plan, const Task& task, const Tree& tree) {
  signal_up(plan, task, tree);
  signal_down(plan, task, tree);
}

// Odd positions pass the first half down one binary tree and even positions the second half down another.
// Neighbours then swap halves.
static void bcast_split_binary(Plan& plan, const Task& task) {
  const int size = task.group.size;
  // Stock turns to a chain, which only a few members can afford.
  if (size == 2) plan.note({"pipeline", "two ranks make no two trees"});
  if (size == 2 || is_too_short_to_share(plan, task, 2, size <= 4 ? "pipeline" : "binary_tree"))
    return bcast_down(plan, task, size <= 4 ? chains(task) : binary(task));
  const Blocks halves(task.output, 2, 1);
  const std::int64_t position = wrap(task.group.index - task.root, size);
  const auto rank_at = [&](std::int64_t other) { return task.group[task.root + other]; };
  if (position == 0) {
    for (int half = 0; half < 2 && half + 1 < size; ++half) plan.send(rank_at(half + 1), halves[half]);
    if (size % 2 == 0) plan.send(rank_at(size - 1), halves[1]);
  } else {
    const auto half = static_cast<int>((position - 1) % 2);
    const std::int64_t level_index = (position - 1) / 2;
    const auto in_my_tree = [half](std::int64_t index) { return 2 * index + 1 + half; };
    plan.wait_receives(
        plan.receive(rank_at(level_index == 0 ? 0 : in_my_tree((level_index - 1) / 2)), halves[half]));
    for (const std::int64_t child : {in_my_tree(2 * level_index + 1), in_my_tree(2 * level_index + 2)}) {
      if (child < size) plan.send(rank_at(child), halves[half]);
    }
    const std::int64_t mate = half == 0 ? position + 1 : position - 1;
    if (mate < size) plan.send(rank_at(mate), halves[half]);
    plan.receive(rank_at(mate), halves[1 - half]);  // past the end lies the root
  }
  plan.wait();
}

template <void (*Run)(Plan&, const Task&, const Tree&), TreeShape Shape>
static void on_tree(Plan& plan, const Task& task) {
  Run(plan, task, Shape(task));
}

static Entries gather_or_scatter_entries(bool gathers, bool is_regular) {
  const Write linear = gathers ? on_tree<gather_up, star> : on_tree<scatter_down, star>;
  const Write tree = gathers ? on_tree<gather_up, knomial> : on_tree<scatter_down, knomial>;
  Entries entries{{.name = "basic_linear",
                   .write = linear,
                   .summary = "the root talks to every rank",
                   .cost = "1 round, (p-1) b",
                   .tuned = only_if(is_regular, {1, "basic_linear"}),
                   .aliases = {"linear"},
                   .is_direct = unless_segmented}};
  if (!gathers) {
    entries.push_back({.name = "linear_nb",
                       .write = linear,
                       .summary = "the root sends, with a limit on messages in flight",
                       .cost = "(p-1)/requests rounds, (p-1) b",
                       .parameters = {requests(0)},
                       .tuned = only_if(is_regular, {3, "linear_nb"})});
  }
  if (!is_regular) return entries;
  entries.push_back({.name = "binomial",
                     .write = tree,
                     .summary = "along a binomial tree",
                     .cost = "log2 p rounds, (p-1) b",
                     .tuned = {2, "binomial"}});
  entries.push_back({.name = "knomial",
                     .write = tree,
                     .summary = "along a k-nomial tree",
                     .cost = "log_k p rounds, (p-1) b",
                     .parameters = {radix(4)}});
  return entries;
}

static Entries tree_bcast_entries() {
  return {{.name = "basic_linear",
           .write = on_tree<bcast_down, star>,
           .summary = "the root sends to every rank",
           .cost = "1 round, (p-1) n",
           .tuned = {1, "basic_linear"},
           .libnbc = {1, "linear"},
           .aliases = {"linear"}},
          {.name = "chain",
           .write = on_tree<bcast_down, chains>,
           .summary = "several chains hang from the root",
           .cost = "p/fanout + m-1 rounds, fanout n",
           .parameters = segmented({fanout, announce}),
           .tuned = {2, "chain"}},
          {.name = "pipeline",
           .write = on_tree<bcast_down, chains>,
           .summary = "one chain",
           .cost = "p + m-2 rounds, n",
           .parameters = segmented({announce}),
           .tuned = {3, "pipeline"},
           .libnbc = {3, "chain"}},
          {.name = "split_binary_tree",
           .write = bcast_split_binary,
           .summary = "each half goes down its own binary tree, then neighbours swap",
           .cost = "log2 p + m rounds, 1.5n",
           .parameters = {segment_per_message(0), window()},
           .tuned = {4, "split_binary_tree"},
           .scope = SegmentScope::times_two},
          {.name = "binary_tree",
           .write = on_tree<bcast_down, binary>,
           .summary = "down a binary tree",
           .cost = "log2 p + m-1 rounds, 2n",
           .parameters = segmented({announce}),
           .tuned = {5, "binary_tree"},
           .aliases = {"binary"}},
          {.name = "binomial",
           .write = on_tree<bcast_down, knomial>,
           .summary = "down a binomial tree",
           .cost = "log2 p rounds of n",
           .parameters = segmented({announce}),
           .tuned = {6, "binomial"},
           .libnbc = {2, "binomial"}},
          {.name = "knomial",
           .write = on_tree<bcast_down, knomial>,
           .summary = "down a k-nomial tree",
           .cost = "log_k p rounds of (k-1) n",
           .parameters = segmented({radix(4), announce}),
           .tuned = {7, "knomial"},
           .libnbc = {4, "knomial"}}};
}

static Entries tree_reduce_entries() {
  return {{.name = "linear",
           .write = on_tree<reduce_up, star>,
           .summary = "every rank sends to the root",
           .cost = "1 round, (p-1) n",
           .parameters = segmented(),
           .tuned = {1, "linear"},
           .aliases = {"basic_linear"}},
          {.name = "chain",
           .write = on_tree<reduce_up, chains_upwards>,
           .summary = "several chains lead to the root",
           .cost = "p/fanout + m-1 rounds, fanout n",
           .parameters = segmented({fanout, requests(0)}),
           .needs = commutative_only,
           .tuned = {2, "chain"}},
          {.name = "pipeline",
           .write = on_tree<reduce_up, chains_upwards>,
           .summary = "one chain",
           .cost = "p + m-2 rounds, n",
           .parameters = segmented({requests(0)}),
           .needs = commutative_only,
           .tuned = {3, "pipeline"},
           .libnbc = {1, "chain"}},
          {.name = "binary",
           .write = on_tree<reduce_up, binary>,
           .summary = "up a binary tree",
           .cost = "log2 p + m-1 rounds, 2n",
           .parameters = segmented({requests(0)}),
           .needs = commutative_only,
           .tuned = {4, "binary"},
           .aliases = {"binary_tree"}},
          {.name = "binomial",
           .write = on_tree<reduce_up, knomial>,
           .summary = "up a binomial tree",
           .cost = "log2 p rounds of n",
           .parameters = segmented({requests(0)}),
           .needs = commutative_only,
           .tuned = {5, "binomial"},
           .libnbc = {2, "binomial"}},
          {.name = "in_order_binary",
           .write = on_tree<reduce_up, ordered_binary>,
           .summary = "up a binary tree that keeps rank order",
           .cost = "log2 p + m-1 rounds, 2n",
           .parameters = segmented({requests(0)}),
           .tuned = {6, "in_order_binary"}},
          {.name = "knomial",
           .write = on_tree<reduce_up, knomial>,
           .summary = "up a k-nomial tree",
           .cost = "log_k p rounds of (k-1) n",
           .parameters = segmented({radix(4)}),
           .needs = commutative_only,
           .tuned = {8, "knomial"}}};
}

Entries tree_entries(Collective collective) {
  const bool is_regular = !is_irregular(collective);
  switch (collective) {
    using enum Collective;
    case barrier:
      return {{.name = "linear",
               .write = on_tree<barrier_along, star>,
               .summary = "all report to rank 0, which answers",
               .cost = "2 rounds of p-1 messages at rank 0",
               .tuned = {1, "linear"},
               .aliases = {"basic_linear"}},
              {.name = "tree",
               .write = on_tree<barrier_along, knomial>,
               .summary = "up and down a k-nomial tree",
               .cost = "2 log_k p rounds",
               .parameters = {radix(2)},
               .tuned = {6, "tree"}}};
    case bcast: return tree_bcast_entries();
    case reduce: return tree_reduce_entries();
    case gather:
    case gatherv: return gather_or_scatter_entries(true, is_regular);
    case scatter:
    case scatterv: return gather_or_scatter_entries(false, is_regular);
    default: return {};
  }
}

}  // namespace tutti::algorithms
