// Reductions that all combine their operands along one fixed tree: members 0 and 1, 2 and 3, and so on, then
// those pairs in pairs, and so on up. So they give the same bits whatever the radix, the segments and the
// root, and a job may switch between them. A round joins up to `radix` neighbouring branches of that tree.
// Cost: log_k p rounds each way. Whole vectors cost (k-1) n a round, and shares about n in all.
// Sources: Higham, "The accuracy of floating point summation" (1993), for pairwise summation; Balaji and
// Kimpe, "On the reproducibility of MPI reduction operations" (2013).
#include "algorithms/ordered.hpp"

#include <bit>

#include "algorithms/algorithms.hpp"

namespace tutti::algorithms {
namespace {

class TreeFold {
 public:
  TreeFold(Plan& plan, Bytes size) : plan_(plan), size_(size) {}

  /// Returns where the result is. All but the last step of the left edge go to `work`.
  Region combine(std::span<const Operand> operands, const Region& target, const Region& work,
                 std::size_t depth) {
    if (operands.size() == 1) return fetch(operands[0], target);
    const std::span left = operands.first(std::bit_ceil(operands.size()) / 2);
    const std::span right = operands.subspan(left.size());
    if (right.size() == 1 && right[0].sender >= 0) {
      plan_.absorb(target, right[0].sender, combine(left, work, work, depth), false);
    } else if (left.size() == 1 && left[0].sender >= 0) {
      plan_.absorb(target, left[0].sender, fetch(right[0], {}));
    } else {
      const Region earlier = combine(left, work, work, depth);
      const Region room = right.size() == 1 ? Region() : spare(depth);
      plan_.reduce(target, earlier, combine(right, room, room, depth + 1));
    }
    return target;
  }

 private:
  Region fetch(const Operand& operand, const Region& room) {
    plan_.wait_receives(operand.sender < 0 ? operand.ticket : plan_.receive(operand.sender, room));
    return operand.sender < 0 ? operand.bytes : room;
  }
  Region spare(std::size_t depth) {
    while (spares_.size() <= depth) spares_.push_back(plan_.scratch(size_));
    return spares_[depth];
  }

  Plan& plan_;
  Bytes size_;
  List<Region> spares_;
};

/// The members under one node of the tree.
struct Branch {
  int first;
  int count;

  bool holds(int member) const { return first <= member && member < first + count; }
};

/// One round as a member sees it: the branch that it joins, and the smaller ones that this is made of.
class Joining {
 public:
  Joining(const Group& group, int radix)
      : group_(group),
        radix_(group.size <= radix ? std::bit_ceil(static_cast<unsigned>(group.size))
                                   : std::bit_floor(static_cast<unsigned>(radix))) {}

  bool is_needed() const { return stride_ < group_.size; }
  bool is_last() const { return stride_ * radix_ >= group_.size; }
  void go_on() { stride_ *= radix_; }

  Branch whole() const { return around(group_.index, stride_ * radix_); }
  Branch own() const { return around(group_.index, stride_); }
  int parts() const { return static_cast<int>(divide_up<std::int64_t>(whole().count, stride_)); }
  Branch part(int number) const { return around(whole().first + number * stride_, stride_); }

 private:
  Branch around(std::int64_t member, std::int64_t width) const {
    const std::int64_t first = member & -width;
    return {static_cast<int>(first), static_cast<int>(std::min(width, group_.size - first))};
  }

  const Group& group_;
  std::int64_t radix_;
  std::int64_t stride_ = 1;
};

void ordered_exchange(Plan& plan, const Task& task) {
  const int me = task.group.index;
  Region partial = task.input;
  for (Joining round(task.group, radix_of(task)); round.is_needed(); round.go_on()) {
    const Branch own = round.own();
    List<Operand> operands;
    for (int number = 0; number < round.parts(); ++number) {
      const Branch part = round.part(number);
      Operand& operand = operands.emplace_back(part.holds(me) ? partial : plan.scratch(partial.size()));
      if (part.holds(me)) continue;
      plan.receive(task.group[part.first + (me - own.first) % part.count], operand.bytes);
      // The members of a short last branch serve several each.
      for (int place = me - own.first; place < part.count; place += own.count)
        plan.send(task.group[part.first + place], partial);
    }
    plan.wait();
    fold_in_order(plan, task.output, operands);
    partial = task.output;
  }
  plan.copy(task.output, partial);
}

void ordered_tree(Plan& plan, const Task& task) {
  if (is_vector(task.collective)) {
    reduce_in_order(plan, task, radix_of(task), true);
    if (task.collective == Collective::allreduce) bcast_down(plan, task, knomial(task));
    return;
  }
  Task reduction{.group = task.group, .input = task.inputs.all()};
  Task scattering{.group = task.group, .output = task.output};
  if (task.is_root())
    scattering.inputs = task.inputs.laid_over(reduction.output = plan.scratch(reduction.input.size()));
  reduce_in_order(plan, reduction, radix_of(task), true);
  scatter_down(plan, scattering, star(task));
}

/// Bytes of the vector, from `first` up to `end`.
struct Extent {
  Bytes first;
  Bytes end;

  Bytes size() const { return end - std::min(first, end); }
  Extent within(const Extent& other) const {
    return {std::max(first, other.first), std::min(end, other.end)};
  }
  /// Out of the region that holds `whole`.
  Region from(const Region& region, const Extent& whole) const {
    return size() == 0 ? Region() : region.slice(first - whole.first, size());
  }
};

/// After each round, the members of a branch hold even shares of its sum. After the last they hold `shares`.
void reduce_to_shares(Plan& plan, const Task& task, const Region& vector, const Blocks& shares,
                      const Region& result) {
  const int me = task.group.index;
  List<Bytes> starts(task.group.size + 1);
  for (int member = 0; member < task.group.size; ++member)
    starts[member + 1] = starts[member] + shares[member].size();
  const auto even_share = [elements = vector.size() / task.unit, &task](const Branch& branch, int member) {
    const auto start = [&](int place) { return elements * place / branch.count * task.unit; };
    return Extent{start(member - branch.first), start(member - branch.first + 1)};
  };
  Region held = vector;
  for (Joining round(task.group, radix_of(task)); round.is_needed(); round.go_on()) {
    if (round.parts() == 1) continue;
    const Branch whole = round.whole();
    const auto next_share = [&](int member) {
      return round.is_last() ? Extent{starts[member], starts[member + 1]} : even_share(whole, member);
    };
    const Extent old = even_share(round.own(), me);
    const Extent wanted = next_share(me);
    List<Operand> operands;
    for (int number = 0; number < round.parts(); ++number) {
      const Branch part = round.part(number);
      const bool is_at_hand = part.holds(me) && wanted.within(old).size() == wanted.size();
      Operand& operand =
          operands.emplace_back(is_at_hand ? wanted.from(held, old) : plan.scratch(wanted.size()));
      for (int member = part.first; !is_at_hand && part.holds(member); ++member) {
        const Extent piece = wanted.within(even_share(part, member));
        if (member == me) plan.copy(piece.from(operand.bytes, wanted), piece.from(held, old));
        if (member != me)
          operand.ticket = plan.receive(task.group[member], piece.from(operand.bytes, wanted));
      }
    }
    for (int step = 1; step < whole.count; ++step) {
      const int member = whole.first + (me - whole.first + step) % whole.count;
      plan.send(task.group[member], old.within(next_share(member)).from(held, old));
    }
    held = round.is_last() ? result : plan.scratch(wanted.size());
    fold_in_order(plan, held, operands);
    plan.wait();
  }
  plan.copy(result, held);
}

void reduce_by_shares(Plan& plan, const Task& task) {
  const int size = task.group.size;
  // The root takes in the whole result, so with no share of its own it takes in no more than the others.
  const auto cut = [&](const Region& vector) {
    if (size <= 2) return Blocks(vector, size, task.unit);
    const Blocks even(vector, size - 1, task.unit);
    return Blocks::generate(size, [&](int member) {
      return member == task.root ? Region() : even[member - (member > task.root)];
    });
  };
  const Blocks shares = cut(task.is_root() ? task.output : task.input);
  const Region own = task.is_root() ? shares[task.root] : plan.scratch(shares[task.group.index].size());
  reduce_to_shares(plan, task, task.input, shares, own);
  for (int step = 1; task.is_root() && step < size; ++step)
    plan.receive(task.group[task.root + step], shares[task.root + step]);
  if (!task.is_root()) plan.send(task.group[task.root], own);
  plan.wait();
}

void ordered_split(Plan& plan, const Task& task) {
  if (task.collective == Collective::reduce) return reduce_by_shares(plan, task);
  if (!is_vector(task.collective))
    return reduce_to_shares(plan, task, task.inputs.all(), task.inputs, task.output);
  Task stage = task;
  stage.outputs = Blocks(task.output, task.group.size, task.unit);
  stage.input = stage.outputs[task.group.index];
  reduce_to_shares(plan, task, task.input, stage.outputs, stage.input);
  task.group.size <= radix_of(task) ? allgather_direct(plan, stage)
                                    : allgather_bruck(plan, stage, radix_of(task));
}

}  // namespace

void fold_in_order(Plan& plan, const Region& result, std::span<const Operand> operands) {
  if (result.empty()) return;
  // An operand in the result's place must be read first.
  const bool is_occupied =
      std::ranges::contains(operands.subspan(std::min(operands.size(), 2UZ)), result, &Operand::bytes);
  const Region work = is_occupied ? plan.scratch(result.size()) : result;
  plan.copy(result, TreeFold(plan, result.size()).combine(operands, result, work, 0));
}

void reduce_in_order(Plan& plan, const Task& task, int radix, bool posts_ahead) {
  constexpr Bytes most_posted_ahead = Bytes{4} << 20;
  const int me = task.group.index;
  const auto head_of = [&](const Branch& branch) {
    return branch.holds(task.root) ? task.root : branch.first;
  };
  Region partial = task.input;
  Region room = task.is_root() || task.collective == Collective::allreduce ? task.output : Region();
  for (Joining round(task.group, radix); round.is_needed(); round.go_on()) {
    if (const int head = head_of(round.whole()); head != me) {
      plan.send(task.group[head], partial);
      return plan.wait();
    }
    if (round.parts() == 1) continue;
    List<Operand> operands;
    for (int number = 0; number < round.parts(); ++number) {
      const int head = head_of(round.part(number));
      Operand& operand = operands.emplace_back();
      if (head == me) {
        operand.bytes = partial;
      } else if (posts_ahead && partial.size() * (round.parts() - 1) <= most_posted_ahead) {
        operand.ticket = plan.receive(task.group[head], operand.bytes = plan.scratch(partial.size()));
      } else {
        operand.sender = task.group[head];
      }
    }
    if (room.empty()) room = plan.scratch(partial.size());
    fold_in_order(plan, room, operands);
    partial = room;
  }
  plan.copy(room, partial);
}

Entries ordered_entries(Collective collective) {
  if (!is_reduction(collective) || is_prefix(collective)) return {};
  Entries entries{
      {.name = "ordered_tree",
       .write = ordered_tree,
       .summary = "up the fixed tree, k branches at a time",
       .cost = "log_k p rounds of (k-1) n, and as many to hand the result out",
       .parameters = segmented({radix(4)})},
      {.name = "ordered_split",
       .write = ordered_split,
       .summary = "each rank reduces a share, along the fixed tree",
       .cost = "log_k p rounds of k-1 messages and about n in all, and as much to collect the result",
       .parameters = {radix(16), segment_per_message(0), window()},
       .scope = is_vector(collective) ? SegmentScope::times_ranks : SegmentScope::as_given}};
  if (collective == Collective::allreduce) {
    entries.push_back({.name = "ordered_exchange",
                       .write = ordered_exchange,
                       .summary = "swap vectors between k branches of the fixed tree at a time",
                       .cost = "log_k p rounds of (k-1) n",
                       .parameters = {radix(2)}});
  }
  for (Algorithm& entry : entries) entry.has_fixed_order = true;
  return entries;
}

}  // namespace tutti::algorithms
