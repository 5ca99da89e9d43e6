#include "coll_libnbc/nonblocking.hpp"

#include <sched.h>

namespace tutti {

using engine::Clock;

std::unique_ptr<Request> NonblockingPath::take_request() {
  const Clock::time_point now = is_profiled_ ? Clock::now() : Clock::time_point();
  std::unique_ptr<Request> request = idle_.take(*this);
  request->started = now;
  return request;
}

[[gnu::noinline]] int NonblockingPath::hand_to_stock(std::unique_ptr<Request> request) {
  request->observer->begin(request->call(), request->query(), request->decision(), request->reading);
  if (is_profiled_) request->reading.record({}, {});
  idle_.give_back(std::move(request));
  return TUTTI_TO_STOCK;
}

bool NonblockingPath::start(Request& request) {
  request.observer->begin(request.call(), request.query(), request.decision(), request.reading);
  request.start(*request.tag, request.reading.tally());
  request.observer->note(request.decision(), request.substitution());
  if (is_profiled_) {
    const Clock::duration time = Clock::now() - request.started;
    if (request.has_ended()) request.reading.record(time, time);
    catch_up();
    request.time_inside = time - time_for_each_;
  }
  if (request.has_ended()) return false;
  ++in_flight_;
  if (!std::exchange(intercepts_waits_, true)) tutti_host_intercept_waits(true);
  return true;
}

void NonblockingPath::finish(Request& request) {
  if (is_profiled_) {
    catch_up();
    request.reading.record(request.time_inside + time_for_each_, Clock::now() - request.started);
  }
  --in_flight_;
  for (Request* ended = &request; ended != nullptr;) {
    Request* const heir = std::exchange(ended->heir, nullptr);
    if (ended->call().mode == Mode::nonblocking) by_age_.remove(*ended);
    ended->complete(ended->error());
    ended = heir != nullptr && !start(*heir) ? heir : nullptr;
  }
}

Request* NonblockingPath::holder_of_tags(const Request& request, int runs) const {
  Request* holder = nullptr;
  for (Request* old = by_age_.first(); old != nullptr && old->number + runs <= request.number;
       old = old->next) {
    if (old->tag == request.tag && &old->communicator() == &request.communicator()) holder = old;
  }
  return holder;
}

int NonblockingPath::run(engine::Communicator& communicator, const Selector& selector,
                         observe::Observer& observer, const tutti_arguments& arguments, MPI_Request& handle) {
  const engine::Guard lock(engine_.mutex);
  std::unique_ptr<Request> request = take_request();
  request->observer = &observer;
  const Request::Need need = request->prepare(communicator, selector, arguments, Mode::nonblocking);
  if (need == Request::Need::stock) return hand_to_stock(std::move(request));
  if (need == Request::Need::running) {
    engine::TagCycle& tags = communicator.nonblocking_tags(request->call().collective);
    request->tag = arguments.is_open_mpis_own ? communicator.tags_for_open_mpi() : tags.take();
    request->note_objects(arguments);
    request->number = ++nonblocking_calls_;
    Request* const holder = arguments.is_open_mpis_own ? nullptr : holder_of_tags(*request, tags.runs);
    if (holder != nullptr) holder->heir = request.get();
    if (holder != nullptr || start(*request)) {
      by_age_.push(*request);
      handle = request.release()->hand_out(false);
      return MPI_SUCCESS;
    }
  }
  const int error = need == Request::Need::running ? request->error() : MPI_SUCCESS;
  handle = tutti_host_finished_request();
  idle_.give_back(std::move(request));
  return error;
}

int NonblockingPath::make_persistent(engine::Communicator& communicator, const Selector& selector,
                                     observe::Observer& observer, const tutti_arguments& arguments,
                                     MPI_Request& handle) {
  const bool is_global = !is_neighbourhood(static_cast<Collective>(arguments.collective));
  // Outside the lock, since it may wait for other ranks.
  const std::optional<int> tag =
      is_global ? communicator.persistent_tags().next() : communicator.persistent_neighbourhood_tags().take();
  if (!tag) return TUTTI_TO_STOCK;
  const engine::Guard lock(engine_.mutex);
  std::unique_ptr<Request> request = take_request();
  request->observer = &observer;
  const Request::Need need = request->prepare(communicator, selector, arguments, Mode::persistent);
  if (need == Request::Need::stock) return hand_to_stock(std::move(request));
  request->note_objects(arguments);
  request->tag = need == Request::Need::running ? tag : std::nullopt;
  if (request->tag && is_global) communicator.persistent_tags().take();
  handle = request.release()->hand_out(true);
  return MPI_SUCCESS;
}

void NonblockingPath::start_persistent(Request& request) try {
  if (!request.tag || request.is_abandoned())
    return request.complete(request.tag ? MPI_ERR_INTERN : MPI_SUCCESS);
  if (is_profiled_) request.started = Clock::now();
  const engine::Guard lock(engine_.mutex);
  if (!start(request)) request.complete(request.error());
} catch (...) {
  request.complete(engine::current_error_code());
}

void NonblockingPath::free(Request& request) {
  // The thread that completed the request may not have left it yet.
  {
    const engine::Guard lock(engine_.mutex);
  }
  request.let_go();
  const engine::Guard lock(engine_.mutex);
  idle_.give_back(std::unique_ptr<Request>(&request));
}

[[gnu::noinline]] void NonblockingPath::catch_up() {
  if (counted_until_ == Clock::time_point()) return;
  const Clock::time_point now = Clock::now();
  time_for_each_ += (now - std::exchange(counted_until_, now)) / std::max<std::size_t>(in_flight_, 1);
}

template <class Work>
auto NonblockingPath::share_time_of(Work work) {
  if (!is_profiled_ || in_flight_ == 0 || counted_until_ != Clock::time_point()) return work();
  counted_until_ = Clock::now();
  const auto result = work();
  catch_up();
  counted_until_ = {};
  return result;
}

void NonblockingPath::await(Request& request) {
  if (engine::threads_enabled) return;
  share_time_of([&] { return engine_.wait(request), true; });
}

bool NonblockingPath::progress() {
  if (!engine_.is_due()) return false;
  std::unique_lock lock(engine_.mutex, std::defer_lock);
  if (engine::threads_enabled && !lock.try_lock()) return false;
  if (share_time_of([this] { return engine_.progress(); })) return true;
  const bool must_yield = in_flight_ != 0 && engine_.is_crowded() && !tutti_host_yields_when_idle();
  if (lock) lock.unlock();
  if (must_yield) sched_yield();
  return false;
}

}  // namespace tutti
