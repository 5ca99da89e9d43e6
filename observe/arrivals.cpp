#include "observe/arrivals.hpp"

#include <algorithm>
#include <functional>

namespace tutti::observe {
namespace {

/// Returns the highest priority that it has dropped.
template <class Item, class Priority>
double keep_most_important(std::vector<Item>& items, std::size_t count, Priority priority_of) {
  const auto cut = items.begin() + static_cast<std::ptrdiff_t>(count);
  std::ranges::nth_element(items, cut, std::greater(), priority_of);
  const double threshold = std::invoke(priority_of, *cut);
  items.erase(cut, items.end());
  return threshold;
}

}  // namespace

void Arrivals::add(const Arrivals& others) {
  constexpr std::size_t most_calls = 1 << 16;
  threshold = std::max(threshold, others.threshold);
  std::vector<Call> both;
  std::ranges::merge(calls, others.calls, std::back_inserter(both), {}, &Call::key, &Call::key);
  calls.clear();
  for (const Call& call : both) {
    if (calls.empty() || calls.back().key != call.key) {
      calls.push_back(call);
      continue;
    }
    Call& sum = calls.back();
    sum = {call.key, std::min(sum.priority, call.priority),
           std::ranges::max(sum.last, call.last, {}, &Moment::time),
           std::ranges::max(sum.source, call.source, {}, &Moment::time), sum.ranks + call.ranks};
  }
  if (calls.size() <= most_calls) return;
  threshold = std::max(threshold, keep_most_important(calls, most_calls, &Call::priority));
  std::ranges::sort(calls, {}, &Call::key);
}

void ArrivalLog::add(const Attendance& attendance) {
  if (attendance.priority() <= threshold_) return;
  log_.push_back(attendance);
  if (log_.size() == capacity_) threshold_ = keep_most_important(log_, capacity_ / 2, &Attendance::priority);
}

Arrivals ArrivalLog::summary(std::uint32_t rank, std::int64_t offset) const {
  Arrivals own{threshold_, {}};
  for (const Attendance& each : log_) {
    const Arrivals::Moment moment{each.arrival + offset, rank};
    own.calls.push_back({each.key, each.priority(), moment, each.is_source ? moment : Arrivals::Moment(), 1});
  }
  std::ranges::sort(own.calls, {}, &Arrivals::Call::key);
  return own;
}

std::map<Row*, Lateness> ArrivalLog::blame(const Arrivals& all, std::int64_t offset) const {
  std::map<Row*, Lateness> rows;
  for (const Attendance& own : log_) {
    const auto call = std::ranges::lower_bound(all.calls, own.key, {}, &Arrivals::Call::key);
    if (call == all.calls.end() || call->key != own.key || call->ranks != own.ranks ||
        call->priority <= all.threshold)
      continue;
    const double weight = std::max(all.threshold / own.period(), 1.0);
    Lateness& row = rows[own.row];
    row.inside += weight * static_cast<double>(own.inside);
    // A rank that left well before another came did not wait for it. The margin is for clocks that differ.
    const std::int64_t end = own.end + offset;
    for (const Arrivals::Moment& moment : {call->last, call->source}) {
      if (moment.time > end + own.inside / 4) continue;
      if (const std::int64_t begin = end - own.inside; moment.time > std::max(begin, own.arrival + offset))
        row.by_last_rank[moment.rank] += weight * static_cast<double>(std::min(moment.time, end) - begin);
      break;
    }
  }
  return rows;
}

}  // namespace tutti::observe
