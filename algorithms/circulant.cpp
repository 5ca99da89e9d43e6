// In each round every member talks to those at the same distances round the circle, so any number of ranks
// works without folding. Cost: ceil(log_k p) rounds of up to k - 1 messages. The least possible bytes, except
// for alltoall, where a block moves once per digit of its distance. Sources: Bruck, Ho, Kipnis, Upfal and
// Weathersby, "Efficient algorithms for all-to-all communications in multiport message-passing systems"
// (1997); Traeff, "Optimal, non-pipelined reduce-scatter and allreduce algorithms" (2024); Loch and
// Koslovski, "Sparbit" (2021).
#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "algorithms/algorithms.hpp"

namespace tutti::algorithms {
namespace {

/// Calls visit(distance, stride) for each distance with one nonzero digit, and waits after each digit place.
template <class Visit>
void for_each_digit(Plan& plan, const Task& task, int radix, Visit visit) {
  for (std::int64_t stride = 1; stride < task.group.size; stride *= radix) {
    for (std::int64_t distance = stride; distance < std::min<std::int64_t>(stride * radix, task.group.size);
         distance += stride) {
      visit(static_cast<int>(distance), static_cast<int>(stride));
    }
    plan.wait();
  }
}

/// p, ceil(p / 2), ..., 1
List<int> halved_up(int size) {
  List<int> skips{size};
  while (skips.back() > 1) skips.push_back(divide_up(skips.back(), 2));
  return skips;
}

/// A run of blocks that wraps round is packed into one message, unless a second message costs less.
std::array<Region, 2> messages_for(const Blocks& blocks, int first, int count) {
  constexpr Bytes longest_packed = 8 << 10;
  Region all = blocks.span(first, count);
  const int before_end = blocks.count() - wrap(first, blocks.count());
  if (count <= before_end || all.size() <= longest_packed) return {std::move(all), Region()};
  return {blocks.span(first, before_end), blocks.span(0, count - before_end)};
}

/// Fetches the first `count` blocks of the member `distance` ahead.
void fetch_ahead(Plan& plan, const Task& task, int distance, int count) {
  const int me = task.group.index;
  const auto sent = messages_for(task.outputs, me, count);
  const auto received = messages_for(task.outputs, me + distance, count);
  for (const int part : {0, 1})
    pass_blocks(plan, task, me - distance, sent[part], me + distance, received[part]);
}

}  // namespace

void allgather_bruck(Plan& plan, const Task& task, int radix) {
  plan.copy(task.outputs[task.group.index], task.input);
  for_each_digit(plan, task, radix, [&](int distance, int stride) {
    fetch_ahead(plan, task, distance, std::min(stride, task.group.size - distance));
  });
}

void allgather_circulant(Plan& plan, const Task& task) {
  plan.copy(task.outputs[task.group.index], task.input);
  const List<int> skips = halved_up(task.group.size);
  for (std::size_t round = skips.size() - 1; round > 0; --round) {
    fetch_ahead(plan, task, skips[round], skips[round - 1] - skips[round]);
    plan.wait();
  }
}

static void allgather_sparbit(Plan& plan, const Task& task) {
  const int me = task.group.index;
  const int size = task.group.size;
  plan.copy(task.outputs[me], task.input);
  for (auto distance = static_cast<int>(std::bit_floor(static_cast<unsigned>(size - 1))); distance > 0;
       distance /= 2) {
    for (int behind = 0; behind + distance < size; behind += 2 * distance) {
      pass_blocks(plan, task, me + distance, task.outputs[me - behind], me - distance,
                  task.outputs[me - behind - distance]);
    }
    plan.wait();
  }
}

static void alltoall_bruck(Plan& plan, const Task& task) {
  const int me = task.group.index;
  const int size = task.group.size;
  const Bytes block = task.inputs[0].size();
  // Tracks where the block for each distance lies, which saves the usual two rotations.
  List<Region> held(size);
  for (int distance = 0; distance < size; ++distance) held[distance] = task.inputs[me + distance];
  for_each_digit(plan, task, radix_of(task), [&](int distance, int stride) {
    List<int> moving;
    for (std::int64_t run = distance; run < size; run += std::int64_t{stride} * radix_of(task)) {
      for (auto i = static_cast<int>(run); i < std::min<std::int64_t>(run + stride, size); ++i)
        moving.push_back(i);
    }
    const Region arriving = plan.scratch(moving.size() * block);
    Region leaving;
    for (const int i : moving) leaving.append(std::exchange(held[i], arriving.slice(leaving.size(), block)));
    plan.receive(task.group[me - distance], arriving);
    plan.send(task.group[me + distance], leaving);
  });
  for (int distance = 0; distance < size; ++distance) plan.copy(task.outputs[me - distance], held[distance]);
}

void reduce_scatter_circulant(Plan& plan, const Task& task) {
  const int me = task.group.index;
  const auto bytes_in = [&](int blocks) { return task.inputs.span(me, blocks).size(); };
  const List<int> skips = halved_up(task.group.size);
  Region partial = task.inputs.span(me, task.group.size);  // starts with this member's block
  for (std::size_t round = 1; round < skips.size(); ++round) {
    const int skip = skips[round];
    const Bytes kept = bytes_in(skip);
    const Bytes arriving = bytes_in(skips[round - 1] - skip);
    const Region landing = plan.scratch(arriving);
    plan.receive(task.group[me - skip], landing);
    plan.send(task.group[me + skip], partial.slice(kept, partial.size()));
    plan.wait();
    Region next = skip == 1 ? task.output : landing;
    const Region own = partial.slice(0, arriving);
    plan.reduce(next, skip == 1 ? landing : own, skip == 1 ? own : landing);
    next.append(partial.slice(arriving, kept - arriving));
    partial = next;
  }
  plan.copy(task.output, partial);
}

static void barrier_dissemination(Plan& plan, const Task& task) {
  for_each_digit(plan, task, radix_of(task), [&](int distance, int) {
    plan.receive_signal(task.group[task.group.index - distance]);
    plan.send_signal(task.group[task.group.index + distance]);
  });
}

Entries circulant_entries(Collective collective) {
  const bool is_regular = !is_irregular(collective);
  switch (collective) {
    using enum Collective;
    case allgather:
    case allgatherv:
      return {{.name = "bruck",
               .write = [](Plan& plan, const Task& task) { allgather_bruck(plan, task, radix_of(task)); },
               .summary = "fetch ever longer runs of blocks from the ranks ahead",
               .cost = "log_k p rounds, (p-1) b",
               .parameters = {radix(2)},
               .tuned = {2, "bruck"},
               .aliases = {"bruck_k_fanout"}},
              {.name = "sparbit",
               .write = allgather_sparbit,
               .summary = "halve the distance, so that most data goes to near ranks",
               .cost = "log2 p rounds, (p-1) b",
               .tuned = {is_regular ? 7 : 6, "sparbit"}},
              {.name = "circulant",
               .write = allgather_circulant,
               .summary = "like bruck, with distances that halve p rounding up",
               .cost = "log2 p rounds, (p-1) b"}};
    case alltoall:
      return {{.name = "modified_bruck",
               .write = alltoall_bruck,
               .summary = "forward blocks digit by digit of their distance",
               .cost = "log_k p rounds of about p b (k-1)/k",
               .parameters = {radix(2)},
               .tuned = {3, "modified_bruck"},
               .libnbc = {3, "binomial"},
               .aliases = {"bruck", "binomial"},
               .levels = whole_only}};
    case barrier:
      return {{.name = "bruck",
               .write = barrier_dissemination,
               .summary = "signal the ranks ahead at growing distances",
               .cost = "log_k p rounds",
               .parameters = {radix(2)},
               .tuned = {4, "bruck"},
               .aliases = {"dissemination"}},
              {.name = "two_proc",
               .write = barrier_dissemination,
               .summary = "one swap",
               .cost = "1 round",
               .needs = two_ranks,
               .tuned = {5, "two_proc"}}};
    case reduce_scatter:
    case reduce_scatter_block:
      return {{.name = "circulant",
               .write = reduce_scatter_circulant,
               .summary = "halving without folding, for any p",
               .cost = "log2 p rounds, (p-1) b",
               .needs = commutative_only}};
    default: return {};
  }
}

}  // namespace tutti::algorithms
