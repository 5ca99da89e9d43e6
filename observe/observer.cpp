#include "observe/observer.hpp"

#include "observe/callers.hpp"

namespace tutti::observe {
namespace {

using engine::Operation;

/// Finding the caller adds a few percent to such a call.
constexpr std::chrono::microseconds long_call{50};
/// A prime, so that it does not keep step with a program's loops.
constexpr unsigned calls_per_caller = 61;

/// Reads no argument that MPI says is ignored.
const char* datatype_of(const Operation& operation, const tutti_arguments& arguments) {
  using enum Collective;
  const Call& call = operation.call();
  if (call.collective == barrier) return "";
  if (call.collective == alltoallw || call.collective == neighbor_alltoallw) return "one for each block";
  const bool is_root = operation.communicator().site().rank == call.root;
  const bool only_sends = EnumSet{gather, gatherv}.contains(call.collective)
                              ? !is_root
                              : EnumSet{scatter, scatterv}.contains(call.collective) && is_root;
  const char* const name = tutti_host_type_name(only_sends ? arguments.send.type : arguments.receive.type);
  return *name != '\0' ? name : "derived";
}

}  // namespace

Observer::Observer(const engine::Communicator& communicator, const Selector& selector, bool traces,
                   Ledger* ledger, Callers* callers) {
  if (communicator.site().rank == 0 && traces) trace_ = std::make_unique<Trace>(selector);
  if (ledger == nullptr) return;
  const std::uint64_t name = engine::scramble(communicator.membership().fingerprint, communicator.identity());
  meter_ = std::make_unique<Meter>(selector, *ledger, *callers, ledger->identify_communicator(name));
}

[[gnu::noinline]] void Observer::watch(const Operation& operation, Bytes bytes, Reading* reading) {
  const Query& query = operation.query();
  const Decision& decision = operation.decision();
  if (trace_) trace_->note(query, decision);
  if (reading == nullptr) return;
  const Shape& shape = meter_->selector.shape();
  Latest& latest = meter_->latest[index_of(query.collective)];
  const std::string_view name = tutti_host_name_of(operation.communicator().comm());
  if (latest.row == nullptr || latest.query != query || latest.decision != decision || latest.name != name) {
    latest = {query, decision,    std::string(name), &meter_->ledger.row_for(query, shape, decision, name),
              {},    latest.calls};
    if (operation.communicator().site().rank == 0)
      latest.refusals = meter_->ledger.refusals_of(query, meter_->selector, decision);
  }
  for (std::uint64_t* refusals : latest.refusals) ++*refusals;
  reading->row = latest.row;
  reading->call_bytes = has_common_size(query.collective) ? query.total / shape.ranks : bytes;
  reading->tally = {.by_job_rank = meter_->ledger.sent_by_job_rank(),
                    .is_timed = latest.row->wants_work_times()};
}

[[gnu::noinline]] const Caller* Observer::find_caller(const Operation& operation,
                                                      const tutti_arguments& arguments) const {
  const bool reduces = is_reduction(operation.call().collective);
  return meter_->callers.find(
      datatype_of(operation, arguments),
      reduces ? tutti_host_operation_name(operation.entry().signature.operation()) : "");
}

[[gnu::noinline]] void Observer::arrive(const Operation& operation, const Caller* caller, Reading& reading) {
  const Call& call = operation.call();
  const engine::Entry& entry = operation.entry();
  reading.caller = caller;
  reading.number = entry.number;
  if (call.mode == Mode::nonblocking && entry.number == 0) return;
  Sequence& sequence = meter_->sequences[index_of(call.mode)];
  // A start of a persistent call has a position of its own, whatever was started before it.
  const bool is_start = call.mode == Mode::persistent && entry.number != 0;
  if (!is_start && std::exchange(sequence.position, entry.signature.position()) != entry.signature.position())
    sequence.repeats = 0;
  reading.key =
      engine::scramble(engine::scramble(meter_->communicator, std::bit_cast<std::uint64_t>(entry.signature)),
                       is_start ? 0 : ++sequence.repeats);
  reading.previous = std::exchange(sequence.previous, reading.started);
  reading.ranks = operation.communicator().size();
  reading.is_source =
      operation.communicator().site().rank == call.root &&
      EnumSet{Collective::bcast, Collective::scatter, Collective::scatterv}.contains(call.collective);
}

void Observer::arrive(const Operation& operation, const tutti_arguments& arguments, bool is_long,
                      Reading& reading) {
  reading.is_in_sample =
      meter_->latest[index_of(operation.call().collective)].calls++ % calls_per_caller == 0;
  arrive(operation, reading.is_in_sample || is_long ? find_caller(operation, arguments) : nullptr, reading);
}

[[gnu::noinline]] void Observer::arrive(const Operation& operation, const tutti_arguments& arguments,
                                        Reading& reading) {
  // Its caller will be gone when its time is known, so the calls before it must tell.
  const Row* const row = meter_->latest[index_of(operation.call().collective)].row;
  const bool may_be_long = row == nullptr || operation.call().mode == Mode::persistent ||
                           std::chrono::duration<double>(row->totals().inside) >=
                               long_call * static_cast<double>(row->totals().calls);
  arrive(operation, arguments, may_be_long, reading);
}

[[gnu::noinline]] void Observer::end_blocking(const Operation& operation, const tutti_arguments& arguments,
                                              Reading& reading) {
  const Clock::time_point end = Clock::now();
  reading.inside = end - reading.started;
  arrive(operation, arguments, reading.inside >= long_call, reading);
  meter_->sequences[index_of(Mode::blocking)].previous = end;
  meter_->ledger.record(reading, end);
}

}  // namespace tutti::observe
