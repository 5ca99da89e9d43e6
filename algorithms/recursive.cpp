// Members whose numbers differ in one digit exchange data, digit by digit. Surplus members first fold into a
// neighbour and get their result from it at the end.
// Cost: log_k p rounds, and two more with folding. An exchange sends (k - 1) n bytes a round; halving sends
// n in all, and as much again to gather.
// Sources: Rabenseifner and Traeff, "More efficient reduction algorithms for non-power-of-two number of
// processors in message-passing parallel systems" (2004); Ruefenacht, Bull and Booth, "Generalisation of
// recursive doubling for allreduce" (2017).
#include <algorithm>
#include <bit>

#include "algorithms/algorithms.hpp"

namespace tutti::algorithms {
namespace {

/// Shrinks a group to a core of m k^j members, m < k, by pairing up the first ones. A core member stands for
/// a run of members, so rank order is kept. A root is always in the core.
class Folding final : Numbering {
 public:
  Folding(const Task& task, int radix, int root = -1) : task_(task), root_(root) {
    int power = 1;
    while (task.group.size / power >= radix) power *= radix;
    pairs_ = task.group.size % power;
    core_ = {task.group.size - pairs_, seat_of(task.group.index), this};
  }
  Folding(const Folding&) = delete;
  Folding& operator=(const Folding&) = delete;

  const Group& core() const { return core_; }
  int seat_of(int member) const { return member < 2 * pairs_ ? member / 2 : member - pairs_; }
  int first_of(int seat) const { return seat + std::min(seat, pairs_); }
  int member_in(int seat) const { return first_of(seat) + (seat < pairs_ && 2 * seat != root_ ? 1 : 0); }
  bool has_mate() const { return task_.group.index < 2 * pairs_; }
  bool is_idle() const { return member_in(core_.index) != task_.group.index; }
  int mate() const { return task_.group[task_.group.index ^ 1]; }

  /// Returns the pair's combined vector. An idle member only hands over its own, and receives `result`.
  Region fold_in(Plan& plan, const Region& vector, const Region& result) const {
    if (!has_mate()) return vector;
    if (is_idle()) {
      plan.wait_sends(plan.send(mate(), vector));
      plan.wait_receives(plan.receive(mate(), result));
      return {};
    }
    Region landing = plan.scratch(vector.size());
    plan.wait_receives(plan.receive(mate(), landing));
    const bool mine_first = task_.commutative || task_.group.index % 2 == 0;
    plan.reduce(landing, mine_first ? vector : landing, mine_first ? landing : vector);
    return landing;
  }
  void fold_out(Plan& plan, const Region& result) const {
    if (has_mate()) plan.wait_sends(plan.send(mate(), result));
  }

 private:
  int rank_of(int seat) const override { return task_.group[member_in(seat)]; }

  const Task& task_;
  int root_;
  int pairs_;
  Group core_;
};

/// Calls visit(first, stride, count) for the set of members that this one meets in each round.
template <class Visit>
void for_each_round(const Group& core, int radix, Visit visit) {
  for (int stride = 1; stride < core.size;) {
    const int count = std::min(radix, core.size / stride);
    visit(core.index - core.index / stride % count * stride, stride, count);
    stride *= count;
  }
}

void exchange_vectors(Plan& plan, const Task& task, int radix) {
  const Folding folding(task, radix);
  const Group& core = folding.core();
  Region partial = folding.fold_in(plan, task.input, task.output);
  if (folding.is_idle()) return;
  List<Region> operands(std::min(radix, core.size));
  for_each_round(core, radix, [&](int first, int stride, int count) {
    const int own = (core.index - first) / stride;
    // One landing place fewer than operands: this member's own needs none.
    const auto landing = [&](int operand) -> Region& { return operands[wrap(operand - own, count)]; };
    for (int step = 1; step < count; ++step) {
      const int from = wrap(own - step, count);
      if (landing(from).empty()) landing(from) = plan.scratch(task.output.size());
      plan.receive(core[first + from * stride], landing(from));
    }
    for (int step = 1; step < count; ++step) plan.send(core[first + (own + step) % count * stride], partial);
    plan.wait();
    plan.fold(task.output, count, partial == task.output ? own : -1,
              [&](int operand) { return operand == own ? partial : landing(operand); });
    partial = task.output;
  });
  plan.copy(task.output, partial);
  folding.fold_out(plan, task.output);
}

/// Partners split what they hold between them until each has one seat's share, cut(seat) to cut(seat + 1),
/// which goes to `result`. Going from the nearest partner outwards, a member ends with the share of its
/// mirrored number.
template <class Cut>
void halve(Plan& plan, const Group& core, Region partial, Cut cut, bool nearest_first, const Region& result) {
  int first = 0;
  for (int half = core.size / 2; half > 0; half /= 2) {
    const int mask = nearest_first ? core.size / 2 / half : half;
    const Region lower = partial.slice(0, cut(first + half) - cut(first));
    const Region upper = partial.slice(lower.size(), partial.size());
    const bool keeps_upper = (core.index & mask) != 0;
    const Region& kept = keeps_upper ? upper : lower;
    const bool lands_in_result = half == 1 && kept != result;
    const Region landing = lands_in_result ? result : plan.scratch(kept.size());
    plan.receive(core[core.index ^ mask], landing);
    plan.send(core[core.index ^ mask], keeps_upper ? lower : upper);
    plan.wait();
    partial = half == 1 ? result : landing;
    plan.reduce(partial, partial == landing ? kept : landing, partial);
    if (keeps_upper) first += half;
  }
  plan.copy(result, partial);
}

/// The reduce-scatter that both of Rabenseifner's algorithms start with. It returns the gathering task.
Task halve_vector(Plan& plan, const Task& task, const Folding& folding, const Region& partial,
                  bool has_output) {
  Task gathering{.root = folding.seat_of(task.root), .group = folding.core()};
  gathering.outputs = Blocks(has_output ? task.output : task.input, gathering.group.size, task.unit);
  const Region share = gathering.outputs[gathering.group.index];
  gathering.input = has_output ? share : plan.scratch(share.size());
  halve(
      plan, gathering.group, partial, [&](int seat) { return gathering.outputs.span(0, seat).size(); }, false,
      gathering.input);
  return gathering;
}

/// The parts of a folded reduce-scatter around its rounds, which put the blocks of this member's seat in
/// `share`.
template <class Rounds>
void reduce_scatter_folded(Plan& plan, const Task& task, const Folding& folding, Rounds rounds) {
  const Region partial = folding.fold_in(plan, task.inputs.all(), task.output);
  if (folding.is_idle()) return;
  const auto cut = [&](int seat) { return task.inputs.span(0, folding.first_of(seat)).size(); };
  if (!folding.has_mate()) return rounds(folding.core(), partial, cut, task.output);

  const int me = task.group.index;
  const Region share = plan.scratch(task.inputs.span(me & ~1, 2).size());
  rounds(folding.core(), partial, cut, share);
  const Bytes lower = task.inputs[me & ~1].size();
  const auto block_of = [&](int member) {
    return member % 2 == 0 ? share.slice(0, lower) : share.slice(lower, share.size());
  };
  plan.copy(task.output, block_of(me));
  folding.fold_out(plan, block_of(me ^ 1));
}

/// The number with its binary digits in reverse order, among `size`, a power of two.
int mirrored(int number, int size) {
  int result = 0;
  for (int bit = 1; bit < size; bit *= 2) result = result * 2 + ((number & bit) != 0 ? 1 : 0);
  return result;
}

}  // namespace

void allreduce_exchange(Plan& plan, const Task& task) { exchange_vectors(plan, task, radix_of(task)); }

static void allreduce_everyone(Plan& plan, const Task& task) {
  exchange_vectors(plan, task, std::max(task.group.size, 2));
}

static void barrier_exchange(Plan& plan, const Task& task) {
  const Folding folding(task, radix_of(task));
  const Group& core = folding.core();
  if (folding.has_mate()) plan.receive_signal(folding.mate());
  if (!folding.is_idle()) {
    plan.wait();
    for_each_round(core, radix_of(task), [&](int first, int stride, int count) {
      for (int other = first; other < first + count * stride; other += stride) {
        if (other == core.index) continue;
        plan.receive_signal(core[other]);
        plan.send_signal(core[other]);
      }
      plan.wait();
    });
  }
  if (folding.has_mate()) plan.send_signal(folding.mate());
  plan.wait();
}

void allgather_doubling(Plan& plan, const Task& task) {
  if (!std::has_single_bit(static_cast<unsigned>(task.group.size))) {
    // Here tuned runs Bruck's algorithm, and libnbc sends everything in one round.
    if (task.collective != Collective::bcast)
      plan.note({"bruck", "the number of ranks is not a power of two"});
    return allgather_bruck(plan, task, task.mode == Mode::blocking ? 2 : 8);
  }
  const int me = task.group.index;
  plan.copy(task.outputs[me], task.input);
  for (int held = 1; held < task.group.size; held *= 2) {
    const int first = me & -held;
    pass_blocks(plan, task, me ^ held, task.outputs.span(first, held), me ^ held,
                task.outputs.span(first ^ held, held));
    plan.wait();
  }
}

static void allreduce_rabenseifner(Plan& plan, const Task& task) {
  const Folding folding(task, 2);
  if (is_too_short_to_share(plan, task, folding.core().size,
                            task.group.size > 2 ? "nonoverlapping" : "recursive_doubling")) {
    return task.group.size > 2 ? allreduce_through_root(plan, task, knomial_by_size)
                               : allreduce_exchange(plan, task);
  }
  const Region partial = folding.fold_in(plan, task.input, task.output);
  if (folding.is_idle()) return;
  allgather_doubling(plan, halve_vector(plan, task, folding, partial, true));
  folding.fold_out(plan, task.output);
}

static void reduce_rabenseifner(Plan& plan, const Task& task) {
  const Folding folding(task, 2, task.root);
  // Like libnbc, spare a pair the second round.
  const bool is_pair = task.group.size == 2 && task.mode != Mode::blocking;
  if (is_pair) plan.note({"linear", "two ranks need only one round"});
  if (is_pair || is_too_short_to_share(plan, task, folding.core().size, "knomial"))
    return reduce_up(plan, task, knomial_by_size(task));
  const Region partial = folding.fold_in(plan, task.input, {});
  if (folding.is_idle()) return;
  const Task gathering = halve_vector(plan, task, folding, partial, task.is_root());
  gather_up(plan, gathering, knomial(gathering));
}

static void reduce_scatter_halving(Plan& plan, const Task& task) {
  reduce_scatter_folded(plan, task, Folding(task, 2),
                        [&](const Group& core, const Region& partial, auto cut, const Region& share) {
                          halve(plan, core, partial, cut, false, share);
                        });
}

// Taking the shares in mirrored order leaves each with its owner, which saves a last round.
static void reduce_scatter_butterfly(Plan& plan, const Task& task) {
  const Folding folding(task, 2);
  const auto rounds = [&](const Group& core, const Region& partial, auto /*cut*/, const Region& share) {
    List<Region> shares(core.size);
    Cutter cutter(partial);
    for (int seat = 0; seat < core.size; ++seat) {
      const int first = folding.first_of(seat);
      shares[mirrored(seat, core.size)] =
          cutter.take(task.inputs.span(first, folding.first_of(seat + 1) - first).size());
    }
    Region shuffled;
    List<Bytes> starts{0};
    for (const Region& next : shares) {
      shuffled.append(next);
      starts.push_back(shuffled.size());
    }
    const auto cut = [&](int seat) { return starts[seat]; };
    halve(plan, core, shuffled, cut, true, share);
  };
  reduce_scatter_folded(plan, task, folding, rounds);
}

// A member keeps its own share and those of the members that it has yet to meet.
static void reduce_scatter_doubling(Plan& plan, const Task& task) {
  reduce_scatter_folded(
      plan, task, Folding(task, 2), [&](const Group& core, Region partial, auto cut, const Region& share) {
        if (core.size == 1) return plan.copy(share, partial);
        const Region work = plan.scratch(core.size > 2 ? partial.size() : 0);
        const Region landings = plan.scratch(partial.size());
        for (int met = 1; met < core.size; met *= 2) {
          const auto needed_by = [&](int seat, const Region& vector) {
            const int first = seat & -(2 * met);
            Region needed = vector.slice(0, cut(first));
            needed.append(vector.slice(cut(seat), cut(seat + 1) - cut(seat)));
            needed.append(vector.slice(cut(first + 2 * met), vector.size()));
            return needed;
          };
          const Region own = needed_by(core.index, partial);
          const Region landing = landings.slice(0, own.size());
          plan.receive(core[core.index ^ met], landing);
          plan.send(core[core.index ^ met], needed_by(core.index ^ met, partial));
          plan.wait();
          plan.reduce(2 * met == core.size ? share : needed_by(core.index, work), landing, own);
          partial = work;
        }
      });
}

Entries recursive_entries(Collective collective) {
  const bool is_regular = !is_irregular(collective);
  switch (collective) {
    using enum Collective;
    case allgather:
    case allgatherv:
      return {{.name = "recursive_doubling",
               .write = allgather_doubling,
               .summary = "swap with partners at doubling distances; bruck unless p is a power of two",
               .cost = "log2 p rounds, (p-1) b",
               .tuned = only_if(is_regular, {3, "recursive_doubling"}),
               .libnbc = only_if(is_regular, {2, "recursive_doubling"})}};
    case allreduce:
      return {{.name = "recursive_doubling",
               .write = allreduce_exchange,
               .summary = "swap vectors with partners at doubling distances",
               .cost = "log2 p rounds of n; 2 more off powers of two",
               .tuned = {3, "recursive_doubling"},
               .libnbc = {4, "recursive_doubling"}},
              {.name = "rabenseifner",
               .write = allreduce_rabenseifner,
               .summary = "recursive halving, then recursive doubling",
               .cost = "2 log2 p rounds, 2n; 2n more off powers of two",
               .parameters = segmented(),
               .needs = commutative_only,
               .tuned = {6, "rabenseifner"},
               .libnbc = {3, "rabenseifner"}},
              {.name = "allgather_reduce",
               .write = allreduce_everyone,
               .summary = "every rank gets and reduces all vectors",
               .cost = "1 round, (p-1) n",
               .tuned = {7, "allgather_reduce"}},
              {.name = "recursive_exchange",
               .write = allreduce_exchange,
               .summary = "swap vectors in groups of k",
               .cost = "log_k p rounds of (k-1) n",
               .parameters = {radix(4)}}};
    case barrier:
      return {{.name = "recursive_doubling",
               .write = barrier_exchange,
               .summary = "meet partners at doubling distances",
               .cost = "log2 p rounds; 2 more off powers of two",
               .tuned = {3, "recursive_doubling"}},
              {.name = "recursive_exchange",
               .write = barrier_exchange,
               .summary = "meet in groups of k",
               .cost = "log_k p rounds",
               .parameters = {radix(4)}}};
    case reduce:
      return {{.name = "rabenseifner",
               .write = reduce_rabenseifner,
               .summary = "recursive halving, then a binomial gather",
               .cost = "2 log2 p rounds, 2n",
               .needs = commutative_only,
               .tuned = {7, "rabenseifner"},
               .libnbc = {3, "rabenseifner"}}};
    case reduce_scatter:
    case reduce_scatter_block:
      return {{.name = "recursive_doubling",
               .write = reduce_scatter_doubling,
               .summary = "swap what is still needed at doubling distances",
               .cost = "log2 p rounds of up to p b",
               .needs = commutative_only,
               .tuned = only_if(is_regular, {2, "recursive_doubling"})},
              {.name = "recursive_halving",
               .write = reduce_scatter_halving,
               .summary = "swap halves with ever nearer partners",
               .cost = "log2 p rounds, (p-1) b; p b more off powers of two",
               .needs = commutative_only,
               .tuned = {is_regular ? 3 : 2, "recursive_halving"}},
              {.name = "butterfly",
               .write = reduce_scatter_butterfly,
               .summary = "swap halves with ever farther partners",
               .cost = "log2 p rounds, p b",
               .needs = commutative_only,
               .tuned = {4, "butterfly"}}};
    default: return {};
  }
}

}  // namespace tutti::algorithms
