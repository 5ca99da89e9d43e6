#include "observe/request_meter.hpp"

namespace tutti::observe {

[[gnu::noinline]] void RequestMeter::follow(MPI_Request handle, const std::shared_ptr<Reading>& reading) {
  const Clock::time_point now = Clock::now();
  reading->inside = now - reading->started;
  if (handle == tutti_host_finished_request()) return ledger_.record(*reading, now);
  const std::scoped_lock lock(mutex_);
  // The program has let go of an earlier request without waiting for it.
  if (const std::shared_ptr<Reading> unseen = std::exchange(in_flight_[handle], reading))
    ledger_.record(*unseen, unseen->started + unseen->inside);
}

void RequestMeter::follow_starts(MPI_Request handle, const Reading& model) {
  if (handle == tutti_host_finished_request()) return;
  const std::scoped_lock lock(mutex_);
  Persistent& persistent = persistent_[handle];
  persistent.model = model;
  if (const tutti_host_starter earlier = tutti_host_intercept_start(handle)) persistent.start = earlier;
}

int RequestMeter::start(MPI_Request& handle) {
  std::unique_lock lock(mutex_);
  Persistent& persistent = persistent_.at(handle);
  Reading& model = *persistent.model;
  model.key = engine::scramble(model.key, ++model.number);
  model.previous = std::exchange(model.started, Clock::now());
  const auto reading = ledger_.is_paused() ? nullptr : std::make_shared<Reading>(model);
  lock.unlock();
  const int result = persistent.start(1, &handle);
  if (reading) follow(handle, reading);
  return result;
}

std::unique_ptr<RequestMeter::Visit> RequestMeter::begin_visit(std::span<const MPI_Request> handles) {
  auto visit = std::make_unique<Visit>();
  const std::scoped_lock lock(mutex_);
  for (std::size_t index = 0; index < handles.size(); ++index) {
    const auto followed = in_flight_.find(handles[index]);
    if (followed != in_flight_.end()) visit->guests.emplace_back(index, handles[index], followed->second);
    visit->requests += followed != in_flight_.end() || tutti_host_is_in_flight(handles[index]);
  }
  visit->began = Clock::now();
  return visit->guests.empty() ? nullptr : std::move(visit);
}

void RequestMeter::end_visit(const Visit& visit, const MPI_Request* handles) {
  const Clock::time_point now = Clock::now();
  const std::scoped_lock lock(mutex_);
  for (const auto& [index, handle, reading] : visit.guests) {
    reading->inside += (now - visit.began) / visit.requests;
    // Another thread may have been given the same handle since.
    const auto followed = in_flight_.find(handle);
    if (tutti_host_is_in_flight(handles[index]) || followed == in_flight_.end() ||
        followed->second != reading)
      continue;
    ledger_.record(*reading, now);
    in_flight_.erase(followed);
  }
}

}  // namespace tutti::observe
