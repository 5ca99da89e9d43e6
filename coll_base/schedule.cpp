#include "coll_base/schedule.hpp"

#include <algorithm>
#include <numeric>

#include "coll_base/task.hpp"

namespace tutti {
namespace {

/// An in-place alltoall sets a segment of every block aside, so those share a budget.
Bytes largest_in_place_segment(Bytes ranks) {
  return std::clamp(std::bit_floor((Bytes{8} << 20) / ranks), Bytes{16} << 10, Bytes{1} << 20);
}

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
struct Slice {
  const Call& call;
  int ranks;
  Bytes from;
  Bytes length;
  /// Then each sender may fill all its room. A rank that forwards blocks can only take them to be like its
  /// own.
  bool is_direct;

  Region single(Buffer buffer) const { return Region(buffer, 0, call.bytes).slice(from, length); }
  Blocks many(Buffer buffer) const {
    const bool is_output = buffer == Buffer::output;
    if (is_irregular(call.collective) || is_neighbourhood(call.collective))
      return {Range{buffer, static_cast<Offset>(from), length}, is_output ? call.outputs : call.inputs};
    const Bytes stride = call.bytes + (is_output ? call.gap : 0);
    return {is_direct ? Range{buffer, 0, stride} : single(buffer).range(), ranks, stride};
  }
};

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

int lanes_of(const Rule& rule, const Layout& layout) {
  if (rule.algorithm->find(Parameter::lanes) == nullptr) return 1;
  return static_cast<int>(tighter(rule.parameters[Parameter::lanes], layout.fewest_on_a_node()));
}

Schedule::Schedule(const Site& site, const Call& call, const Decision& decision)
    : site_(&site), call_(&call), decision_(decision) {
  if (phases() > 1 && !(call.in_place && is_alltoall(call.collective))) return;
  const Rule& rule = *decision.whole;
  const Shape& shape = site.layout->shape();
  Bytes length = segment_of(rule, shape.ranks, shape.ppn);
  if (decision.inter != nullptr) {
    const Bytes per_message = segment_of(*decision.inter, shape.nodes, 1) * lanes_of(rule, *site.layout);
    length =
        tighter(length, is_vector(call.collective) ? per_message : divide_up<Bytes>(per_message, shape.ppn));
  }
  if (call.in_place && is_alltoall(call.collective)) {
    length = tighter(length, largest_in_place_segment(shape.ranks));
  } else if (rule.algorithm->is_direct != nullptr &&
             rule.algorithm->is_direct(rule.parameters, shape.ranks)) {
    is_direct_ = true;
    fragment_ = std::exchange(length, 0);
  }
  if (length == 0) return;

  Bytes longest = call.bytes;
  for (const Block& block : call.inputs) longest = std::max(longest, block.size);
  for (const Block& block : call.outputs) longest = std::max(longest, block.size);
  // Rounding never halves the length.
  if (2 * longest > length) cut_into_segments(length, longest);
}

[[gnu::noinline]] void Schedule::cut_into_segments(Bytes length, Bytes longest) {
  // Whole cache lines where that is possible, and always whole elements.
  const Bytes lines = std::lcm(call_->unit, Bytes{64});
  const Bytes grain = length >= 16 * lines ? lines : call_->unit;
  segment_bytes_ = std::max(length / grain * grain, grain);
  if (stretches())
    segment_bytes_ = std::max(segment_bytes_, round_up(divide_up<Bytes>(longest, max_window), grain));
  segments_ = divide_up(longest, segment_bytes_);
  if (decision_.whole->algorithm->find(Parameter::window) == nullptr) return;

  // The between-node algorithm's own limits apply to the segments that it works on.
  std::uint64_t window = std::min<std::uint64_t>(max_window, segments_);
  for (const Rule* limiting : {decision_.whole, decision_.inter}) {
    if (limiting == nullptr) continue;
    if (!stretches()) window = tighter(window, limiting->parameters[Parameter::window]);
    if (call_->collective == Collective::reduce)
      window = tighter(window, limiting->parameters[Parameter::requests]);
  }
  window_ = static_cast<int>(window);
}

// Each round of segments may cost the program another MPI_Test.
bool Schedule::stretches() const {
  const auto allows = [](const Rule* rule) {
    return rule == nullptr || rule->parameters[Parameter::stretch] != 0 ||
           (rule->level == Level::inter && rule->parameters[Parameter::segment] == 0);
  };
  return call_->mode != Mode::blocking && !(call_->in_place && is_alltoall(call_->collective)) &&
         allows(decision_.whole) && allows(decision_.inter);
}

bool Schedule::announces_size() const {
  return (decision_.inter != nullptr ? decision_.inter : decision_.whole)->parameters[Parameter::announce] !=
         0;
}

/// A collective `Deals` a block of the input to each rank, or `Collects` one from each, or both, or neither.
template <bool Deals, bool Collects>
[[gnu::noinline, gnu::flatten]] void Schedule::write_task(Plan& plan, std::uint64_t segment, int phase,
                                                          List<Region>& kept) const {
  const Call& call = *call_;
  const Slice slice{call, site_->layout->shape().ranks, segment * segment_bytes_, segment_bytes_, is_direct_};
  const Buffer source = call.in_place && (Collects || !Deals) ? Buffer::output : Buffer::input;
  Task task;
  task.collective = call.collective;
  task.mode = call.mode;
  task.commutative = call.commutative;
  task.exchanges_in_place = Deals && Collects && call.in_place;
  task.root = call.root;
  task.group = {slice.ranks, site_->rank};
  task.unit = call.unit;
  task.is_first_segment = segment == 0;
  task.is_ordered = call.is_reproducible || decision_.asks_for_fixed_order();
  task.phase = phase;
  task.kept = &kept;
  task.parameters = &decision_.whole->parameters;
  task.schedule = this;
  if constexpr (Deals) task.inputs = slice.many(source);
  if constexpr (Collects) task.outputs = slice.many(Buffer::output);
  if constexpr (!Deals)
    task.input = Collects && call.in_place ? task.outputs[site_->rank] : slice.single(source);
  if constexpr (!Collects)
    task.output = Deals && call.in_place ? task.inputs[site_->rank] : slice.single(Buffer::output);
  plan.handling = {.is_eager = task[Parameter::eager] != 0};
  // A blocking scatter of nothing gets here only if its ranks have named room all the same.
  plan.sends_empty =
      (Deals || Collects) && ((sends_empty_blocks(call.collective, call.mode) && !task.exchanges_in_place) ||
                              (call.collective == Collective::scatter && call.bytes == 0));
  decision_.whole->algorithm->write(plan, task);
  plan.wait();
}

void Schedule::write(Plan& plan, std::uint64_t segment, int phase, List<Region>& kept) const {
  using enum Collective;
  const Collective collective = call_->collective;
  if (is_vector(collective) || collective == barrier)
    return write_task<false, false>(plan, segment, phase, kept);
  if (is_alltoall(collective) || is_neighbourhood(collective))
    return write_task<true, true>(plan, segment, phase, kept);
  if (EnumSet{allgather, allgatherv, gather, gatherv}.contains(collective))
    return write_task<false, true>(plan, segment, phase, kept);
  write_task<true, false>(plan, segment, phase, kept);
}

}  // namespace tutti
