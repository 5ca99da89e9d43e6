#include "coll_base/schedule.hpp"

#include <algorithm>
#include <numeric>

#include "coll_base/plan_builder.hpp"
#include "coll_base/task.hpp"
#include "coll_han/han.hpp"

namespace tutti {
namespace {

/// An in-place alltoall sets a segment of every block aside, so its segments stay small.
constexpr Bytes largest_in_place_segment = Bytes{1} << 20;
/// Keeps any real block within `open_ended_phases`.
constexpr Bytes least_open_ended_segment = 64;

/// The smaller of two sizes of which 0 means no limit.
Bytes tighter(Bytes left, Bytes right) {
  return left == 0 || right == 0 ? left + right : std::min(left, right);
}

/// The bytes that the rule lets one segment take from the vector, or from each block.
Bytes segment_of(const Rule& rule, Bytes ranks, Bytes ppn) {
  const Bytes segment = rule.parameters[Parameter::segment];
  switch (rule.algorithm->scope) {
    case SegmentScope::as_given: return segment;
    case SegmentScope::times_two: return segment * 2;
    case SegmentScope::times_ranks: return segment * ranks;
    case SegmentScope::over_ranks: return divide_up(segment, ranks);
    case SegmentScope::over_node: return divide_up(segment, ppn);
    case SegmentScope::left_to_algorithm: break;
  }
  return 0;
}

/// The part of the user's buffers that one segment covers.
class Slice {
 public:
  Slice(const Call& call, int ranks, Bytes from, Bytes length)
      : call_(call), ranks_(ranks), from_(from), length_(length) {}

  Region of(Buffer buffer, const Block& block) const {
    return {buffer, block.offset, std::min(block.size - std::min(block.size, from_), length_)};
  }
  Region single(Buffer buffer) const { return of(buffer, {0, call_.bytes}); }
  Blocks many(Buffer buffer, const std::vector<Block>& table) const {
    if (is_irregular(call_.collective)) {
      return Blocks::generate(static_cast<int>(table.size()),
                              [&](int rank) { return of(buffer, table[rank]); });
    }
    if (length_ >= call_.bytes) return {{buffer, 0, call_.bytes * ranks_}, ranks_, call_.bytes};
    return Blocks::generate(
        ranks_, [&](int rank) { return of(buffer, {static_cast<Offset>(call_.bytes * rank), call_.bytes}); });
  }

 private:
  const Call& call_;
  int ranks_;
  Bytes from_;
  Bytes length_;
};

void add_data(Task& task, const Call& call, const Slice& slice) {
  const int me = task.group.index;
  switch (call.collective) {
    using enum Collective;
    case barrier: return;
    case allreduce:
    case bcast:
    case exscan:
    case reduce:
    case scan:
      task.output = slice.single(Buffer::output);
      task.input = call.in_place ? task.output : slice.single(Buffer::input);
      return;
    case allgather:
    case allgatherv:
    case gather:
    case gatherv:
      task.outputs = slice.many(Buffer::output, call.outputs);
      task.input = call.in_place ? task.outputs[me] : slice.single(Buffer::input);
      return;
    case reduce_scatter:
    case reduce_scatter_block:
    case scatter:
    case scatterv:
      task.inputs = slice.many(Buffer::input, call.inputs);
      task.output = call.in_place ? task.inputs[me] : slice.single(Buffer::output);
      return;
    case alltoall:
    case alltoallv:
    case alltoallw:
      task.outputs = slice.many(Buffer::output, call.outputs);
      task.inputs = call.in_place ? task.outputs : slice.many(Buffer::input, call.inputs);
      task.exchanges_in_place = call.in_place;
      return;
  }
}

}  // namespace

Query query_of(const Call& call, int ranks) {
  Query query{call.collective, call.mode, 0, call.commutative};
  if (!is_irregular(call.collective)) {
    query.total = call.bytes * ranks;
  } else if (has_common_size(call.collective)) {
    for (const Block& block : call.collective == Collective::allgatherv ? call.outputs : call.inputs)
      query.total += block.size;
  }
  return query;
}

bool moves_nothing(const Call& call, int ranks) {
  return call.collective != Collective::barrier && has_common_size(call.collective) &&
         query_of(call, ranks).total == 0;
}

Schedule::Schedule(const Site& site, Call call, const Decision& decision, std::vector<std::uint32_t> counts)
    : site_(site), call_(std::move(call)), decision_(decision), counts_(std::move(counts)) {
  const bool is_han = decision.whole->algorithm->is_han();
  uses_slots_ = (is_han ? decision.intra : decision.whole)->algorithm->uses_slots;
  is_flat_ = !is_han && !uses_slots_;
  if (is_han && !has_common_size(call_.collective)) {
    if (counts_.empty()) own_counts_ = han::counts_to_share(call_, *decision.whole);
    counted_members_ = han::members_to_count(*this);
  } else {
    cut_into_segments();
  }
  has_one_plan_ = segments_ == 1 && !needs_counts();
  last_ = build(segments_ - 1);
  if (segments_ > 1 && full_segments_ > 0) full_ = build(0);
}

void Schedule::cut_into_segments() {
  const Rule& rule = *decision_.whole;
  const Shape& shape = site_.layout->shape();
  Bytes length = segment_of(rule, shape.ranks, shape.ppn);
  if (decision_.inter != nullptr) {
    const Bytes per_message =
        segment_of(*decision_.inter, shape.nodes, 1) * han::lanes_of(rule, *site_.layout);
    length =
        tighter(length, is_vector(call_.collective) ? per_message : divide_up<Bytes>(per_message, shape.ppn));
  }
  if (call_.in_place && is_alltoall(call_.collective)) length = tighter(length, largest_in_place_segment);
  if (length == 0) return;
  is_open_ended_ = !has_common_size(call_.collective);
  if (is_open_ended_) length = std::max(length, least_open_ended_segment);
  // Whole cache lines where that is possible, and always whole elements.
  const Bytes grain =
      length >= 16 * std::lcm(call_.unit, Bytes{64}) ? std::lcm(call_.unit, Bytes{64}) : call_.unit;
  segment_bytes_ = std::max(length / grain * grain, grain);

  Bytes longest = call_.bytes;
  Bytes shortest = call_.bytes == 0 ? unbounded : call_.bytes;
  for (const auto* table : {&call_.inputs, &call_.outputs}) {
    for (const Block& block : *table) {
      longest = std::max(longest, block.size);
      if (block.size != 0) shortest = std::min(shortest, block.size);
    }
  }
  segments_ = std::max<Bytes>(divide_up(longest, segment_bytes_), 1);
  full_segments_ = shortest / segment_bytes_;

  // The between-node algorithm's own limits apply to the segments that it works on.
  std::uint64_t window = max_window;
  for (const Rule* limiting : {decision_.whole, decision_.inter}) {
    if (limiting == nullptr) continue;
    window = tighter(window, limiting->parameters[Parameter::window]);
    if (call_.collective == Collective::reduce)
      window = tighter(window, limiting->parameters[Parameter::requests]);
  }
  const bool has_tracks = rule.algorithm->find(Parameter::window) != nullptr && !is_open_ended();
  if (has_tracks) window_ = static_cast<int>(std::min(window, segments_));
}

Plan Schedule::build(std::uint64_t segment) const {
  const int ranks = site_.layout->shape().ranks;
  Task task{.collective = call_.collective,
            .mode = call_.mode,
            .group = {.size = ranks, .index = site_.rank},
            .root = call_.root,
            .unit = call_.unit,
            .commutative = call_.commutative,
            .parameters = decision_.whole->parameters,
            .schedule = this};
  PlanBuilder plan;
  if (needs_counts()) {
    han::share_counts(plan, task);
  } else {
    add_data(task, call_,
             Slice(call_, ranks, shift(segment), segment_bytes_ == 0 ? unbounded : segment_bytes_));
    decision_.whole->algorithm->build(plan, task);
  }
  return plan.finish();
}

}  // namespace tutti
