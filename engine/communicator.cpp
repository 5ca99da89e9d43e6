#include "engine/communicator.hpp"

#include <format>

namespace tutti::engine {
namespace {

void check(int code) {
  if (code != MPI_SUCCESS) throw MpiError{code};
}

}  // namespace

Communicator::Communicator(MPI_Comm comm, int rank, std::shared_ptr<const Membership> membership)
    : comm_(comm),
      membership_(std::move(membership)),
      site_{&membership_->layout, rank, membership_->domains},
      size_(membership_->layout.shape().ranks),
      first_tag_(tutti_host_reserve_tags(comm, fixed_tags)),
      rules_(comm, rank, membership_->layout.shape()),
      selector_(&rules_.selector()) {
  if (job().traces() && rank == 0) trace_ = std::make_unique<Trace>(*selector_);
}

Communicator::~Communicator() {
  streams_ = {};
  job().forget(comm_, std::move(membership_));
}

LocalPtr<PreparedCall> Communicator::prepare_anew(const Call& call) {
  auto prepared = LocalPtr<PreparedCall>::make();
  prepared->call = call;
  if (moves_nothing(call, size_)) return prepared;
  rules_.settle();
  const Query query = query_of(call, size_);
  prepared->decision = selector_->decide(query);
  prepared->is_for_stock = prepared->decision.whole->algorithm->is_stock();
  prepared->counted_bytes = call.bytes;
  if (is_alltoall(call.collective)) {
    for (const Block& block : call.outputs) prepared->counted_bytes += block.size;
  }
  if (trace_) trace_->note(query, prepared->decision);
  if (!prepared->is_for_stock) prepared->schedule.emplace(site_, call, prepared->decision);
  add_meter(*prepared, nullptr);
  return prepared;
}

const LocalPtr<PreparedCall>& Communicator::resolve(PreparedCall& fetching,
                                                    const std::vector<std::uint32_t>& counts) {
  if (!fetching.with_counts || fetching.with_counts->schedule->counts() != counts) {
    auto prepared = LocalPtr<PreparedCall>::make();
    prepared->decision = fetching.decision;
    prepared->schedule.emplace(site_, fetching.call, fetching.decision, counts);
    add_meter(*prepared, &*fetching.schedule);
    fetching.with_counts = std::move(prepared);
  }
  return fetching.with_counts;
}

void Communicator::add_meter(PreparedCall& prepared, const Schedule* fetching) {
  if (job().profiler() == nullptr) return;
  std::vector<const Schedule*> schedules;
  if (fetching != nullptr) schedules.push_back(fetching);
  if (prepared.schedule) schedules.push_back(&*prepared.schedule);
  const Call& call = prepared.schedule ? prepared.schedule->call() : prepared.call;
  prepared.meter = job().profiler()->meter_for(
      {comm_, membership_->job_ranks, site_, *selector_, call, prepared.decision, schedules});
}

Communicator::Caches& Communicator::add_caches(Mode mode) {
  return *(caches_[index_of(mode)] = std::make_unique<Caches>());
}

Stream& Communicator::add_stream(int index) {
  return *(streams_[index] = new_stream(first_tag_ - index * Stream::tag_count));
}

std::unique_ptr<Stream> Communicator::new_stream(int first_tag) {
  return std::make_unique<Stream>(*this, static_cast<NodeMemory&>(*this), membership_->neighbours, first_tag);
}

Placement Communicator::place_nonblocking(const Schedule& schedule) {
  if (schedule.window() > 1) return {&stream(1)};
  const bool is_on_one_node = membership_->layout.shape().nodes == 1;
  // Through shared memory alone, only calls with different roots gain from overlapping, and few tracks stay
  // warm.
  if (schedule.uses_slots() && is_on_one_node) return {&stream(1), schedule.call().root % max_window};
  const int track = std::exchange(next_track_, (next_track_ + 1) % (nonblocking_streams * max_window));
  // Long calls gain little from overlapping on one node, and each stream that they touch needs pages of its
  // own.
  const Call& call = schedule.call();
  const bool is_long = !is_irregular(call.collective) && call.bytes > Mailboxes::always_copied;
  return {&stream(is_on_one_node && is_long ? 1 : 1 + track / max_window), track % max_window};
}

Messenger::Handle Communicator::send(const std::byte* data, Bytes size, int rank, int tag) {
  Handle handle = nullptr;
  check(tutti_host_send(comm_, data, size, rank, tag, &handle));
  return handle;
}

Messenger::Handle Communicator::receive(std::byte* data, Bytes size, int rank, int tag) {
  Handle handle = nullptr;
  check(tutti_host_receive(comm_, data, size, rank, tag, &handle));
  return handle;
}

bool Communicator::test(Handle& handle, int& error) {
  if (handle == nullptr) return true;
  if (const int code = tutti_host_test(&handle); code != MPI_SUCCESS) error = code;
  return handle == nullptr;
}

void Communicator::report_detour(std::string_view what, std::string_view why) {
  if (!job().traces()) return;
  const std::uint32_t own_rank = membership_->neighbour_job_ranks[membership_->neighbours.index];
  job().trace_once(std::format("rank {} runs {} as messages: {}", own_rank, what, why));
}

int current_error_code() noexcept {
  try {
    throw;
  } catch (const MpiError& error) {
    return error.code;
  } catch (const std::bad_alloc&) {
    return MPI_ERR_NO_MEM;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tutti: %s\n", error.what());
    return MPI_ERR_INTERN;
  } catch (...) {
    return MPI_ERR_OTHER;
  }
}

}  // namespace tutti::engine
