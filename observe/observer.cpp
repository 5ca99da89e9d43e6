#include "observe/observer.hpp"

namespace tutti::observe {

Observer::Observer(const Selector& selector, bool speaks, bool traces, Ledger* ledger,
                   std::function<std::string_view()> name) {
  if (speaks && traces) trace_ = std::make_unique<Trace>(selector);
  if (ledger != nullptr) meter_ = std::make_unique<Meter>(selector, speaks, *ledger, std::move(name));
}

[[gnu::noinline]] void Observer::watch(const Query& query, const Decision& decision, Bytes bytes,
                                       Reading& reading) {
  if (trace_) trace_->note(query, decision);
  if (!meter_) return;
  const Shape& shape = meter_->selector.shape();
  Latest& latest = meter_->latest[index_of(query.collective)];
  const std::string_view name = meter_->name();
  if (latest.row == nullptr || latest.query != query || latest.name != name) {
    latest = {query, std::string(name), &meter_->ledger.row_for(query, shape, decision, name), {}};
    if (meter_->speaks) latest.refusals = meter_->ledger.refusals_of(query, meter_->selector, decision);
  }
  for (std::uint64_t* refusals : latest.refusals) ++*refusals;
  reading.row_ = latest.row;
  reading.call_bytes_ = has_common_size(query.collective) ? query.total / shape.ranks : bytes;
  reading.tally_ = {.by_job_rank = meter_->ledger.sent_by_job_rank(),
                    .is_timed = latest.row->wants_work_times()};
}

}  // namespace tutti::observe
