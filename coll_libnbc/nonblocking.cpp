#include "coll_libnbc/nonblocking.hpp"

#include <sched.h>

namespace tutti {

using engine::Clock;
using observe::Reading;

std::unique_ptr<Request> NonblockingPath::take_request(const Selector& selector,
                                                       observe::Observer& observer) {
  std::unique_ptr<Request> request = idle_.take(*this);
  request->observer = &observer;
  request->pupil.selector = &selector;
  request->learner = nullptr;
  if (meter_ != nullptr) [[unlikely]]
    request->reading = observer.profiles() ? std::make_shared<Reading>(Clock::now()) : nullptr;
  return request;
}

[[gnu::noinline]] int NonblockingPath::hand_to_stock(std::unique_ptr<Request> request,
                                                     const tutti_arguments& arguments, MPI_Info info,
                                                     MPI_Request& handle) {
  const bool is_persistent = request->call().mode == Mode::persistent;
  // A persistent call may be started when the profile is on again.
  if (meter_ != nullptr && is_persistent) request->reading = std::make_shared<Reading>(Clock::now());
  const std::shared_ptr<Reading> reading = std::move(request->reading);
  if (reading) request->observer->arrive(*request, arguments, *reading);
  request->observer->begin(*request, reading.get());
  idle_.give_back(std::move(request));
  const engine::Unguard unlock(engine_.mutex);
  const int result = is_persistent ? tutti_host_prepare_stock(&arguments, info, &handle)
                                   : tutti_host_start_stock(&arguments, &handle);
  if (result == MPI_SUCCESS && reading)
    is_persistent ? meter_->follow_starts(handle, *reading) : meter_->follow(handle, reading);
  return result;
}

inline bool NonblockingPath::start(Request& request) {
  if (request.pupil.error != MPI_SUCCESS) return false;
  request.observer->begin(request, request.reading.get());
  request.start(*request.tags, request.reading ? &request.reading->tally : nullptr);
  request.observer->note(request.decision(), request.substitution());
  return !request.has_ended();
}

[[gnu::noinline]] bool NonblockingPath::start_unobstructed(Request& request) {
  if (!request.comparison) return start(request);
  const auto go_on = [](engine::Operation& call, int verdict) {
    auto& compared = static_cast<Request&>(call);
    compared.pupil.error = verdict;
    if (!compared.path().start(compared)) compared.path().finish(compared);
  };
  if (!request.comparison->begin(request, *request.pupil.selector, *request.tags, go_on)) return true;
  request.pupil.error = request.comparison->verdict();
  return start(request);
}

inline bool NonblockingPath::launch(Request& request, Request* holder_of_tags) {
  request.pupil.error = MPI_SUCCESS;
  if (holder_of_tags != nullptr) holder_of_tags->heir = &request;
  request.obstacles = holder_of_tags != nullptr ? 1 : 0;
  if (request.learner != nullptr) {
    request.pupil.call = &request;
    request.pupil.on_admission = [](engine::Operation& call) {
      auto& admitted = static_cast<Request&>(call);
      if (--admitted.obstacles == 0 && !admitted.path().start_unobstructed(admitted))
        admitted.path().finish(admitted);
    };
    // Looking for a meeting's messages runs other operations, which may include the holder.
    ++request.obstacles;
    if (request.learner->admit(request.pupil)) --request.obstacles;
  }
  if (request.obstacles == 0 && !(request.comparison ? start_unobstructed(request) : start(request))) {
    if (request.learner != nullptr) request.learner->dismiss(request.pupil);
    return false;
  }
  if (request.has_ended() && request.call().mode == Mode::nonblocking)
    request.buffers().keep_short_input(request.communicator().size());
  in_flight_.push(request);
  if (!std::exchange(intercepts_waits_, true)) tutti_host_intercept_waits();
  return true;
}

void NonblockingPath::finish(Request& request) {
  for (Request* ended = &request; ended != nullptr;) {
    Request* const heir = std::exchange(ended->heir, nullptr);
    ended->buffers().drop_kept_input();
    if (ended->learner != nullptr) ended->learner->dismiss(ended->pupil);
    in_flight_.remove(*ended);
    ended->complete(ended->result());
    ended = heir != nullptr && --heir->obstacles == 0 && !start_unobstructed(*heir) ? heir : nullptr;
  }
}

Request* NonblockingPath::holder_of_tags(const Request& request, int cycle) const {
  Request* holder = nullptr;
  for (Request* old = in_flight_.first(); old != nullptr && old->number + cycle <= request.number;
       old = old->next) {
    if (old->tags->first == request.tags->first && &old->communicator() == &request.communicator())
      holder = old;
  }
  return holder;
}

int NonblockingPath::run(engine::Communicator& communicator, const Selector& selector,
                         observe::Observer& observer, engine::Learner& learner,
                         const tutti_arguments& arguments, MPI_Request& handle) {
  const engine::Guard lock(engine_.mutex);
  std::unique_ptr<Request> request = take_request(selector, observer);
  const Request::Need need = request->prepare(communicator, selector, arguments, Mode::nonblocking);
  // Open MPI's own calls have no place among the program's.
  const bool is_programs = !arguments.is_open_mpis_own;
  if (need != Request::Need::nothing && is_programs) request->enter();
  if (need == Request::Need::stock)
    return hand_to_stock(std::move(request), arguments, MPI_INFO_NULL, handle);
  int result = MPI_SUCCESS;
  handle = tutti_host_finished_request();
  if (need == Request::Need::running) {
    request->note_objects(arguments);
    if (request->reading) observer.arrive(*request, arguments, *request->reading);
    if (checks_) request->comparison = is_programs ? std::make_unique<observe::Comparison>(engine_) : nullptr;
    if (request->decision().candidates != nullptr && is_programs && !checks_) {
      request->learner = &learner;
      request->pupil.tags = communicator.tags_for_meetings();
    }
    engine::TagCycle& cycle = communicator.nonblocking_tags(request->call().collective);
    request->tags = is_programs ? cycle.take() : communicator.tags_for_open_mpi();
    request->number = ++launches_;
    const bool is_in_flight = launch(*request, is_programs ? holder_of_tags(*request, cycle.calls) : nullptr);
    if (is_in_flight) handle = request->hand_out(false);
    if (request->reading) meter_->follow(handle, request->reading);
    if (is_in_flight) return static_cast<void>(request.release()), MPI_SUCCESS;
    result = request->result();
  }
  idle_.give_back(std::move(request));
  return result;
}

int NonblockingPath::make_persistent(engine::Communicator& communicator, const Selector& selector,
                                     observe::Observer& observer, const tutti_arguments& arguments,
                                     MPI_Info info, MPI_Request& handle) {
  const bool is_global = !is_neighbourhood(static_cast<Collective>(arguments.collective));
  // Outside the lock, since it may wait for other ranks.
  const std::optional<engine::Tags> tags =
      is_global ? communicator.persistent_tags().next().transform(
                      [&](int first) { return engine::Tags{first, communicator.persistent_variants()}; })
                : communicator.persistent_neighbourhood_tags().take();
  if (!tags) return tutti_host_prepare_stock(&arguments, info, &handle);
  const engine::Guard lock(engine_.mutex);
  std::unique_ptr<Request> request = take_request(selector, observer);
  request->comparison.reset();
  const Request::Need need = request->prepare(communicator, selector, arguments, Mode::persistent);
  // Its arguments never change, so they are compared once.
  if (const int verdict =
          checks_ && need != Request::Need::nothing ? observe::compare_now(*request, selector) : MPI_SUCCESS)
    return verdict;
  if (need == Request::Need::stock) return hand_to_stock(std::move(request), arguments, info, handle);
  request->note_objects(arguments);
  request->tags = need == Request::Need::running ? tags : std::nullopt;
  request->starts = 0;
  if (meter_ != nullptr && request->tags) request->caller = observer.find_caller(*request, arguments);
  if (request->tags && request->decision().candidates != nullptr && !checks_) {
    request->learner = (request->own_learner = std::make_unique<engine::Learner>(lessons_, true)).get();
    request->pupil.tags = *tags;
  }
  if (request->tags && is_global) communicator.persistent_tags().take();
  handle = request.release()->hand_out(true);
  return MPI_SUCCESS;
}

void NonblockingPath::start_persistent(Request& request) try {
  if (!request.tags || request.is_abandoned())
    return request.complete(request.tags ? MPI_ERR_INTERN : MPI_SUCCESS);
  const engine::Guard lock(engine_.mutex);
  // Requests may be started in any order, so only its tags and its own count place a start.
  constexpr std::uint32_t starts_told_apart = 4099;
  request.enter(static_cast<std::uint32_t>(-request.tags->first / engine::Address::run) * starts_told_apart +
                request.starts++);
  if (meter_ != nullptr) [[unlikely]] {
    request.reading = request.observer->profiles() ? std::make_shared<Reading>(Clock::now()) : nullptr;
    if (request.reading) request.observer->arrive(request, request.caller, *request.reading);
  }
  request.number = ++launches_;
  if (!launch(request, nullptr)) request.complete(request.result());
  if (request.reading) meter_->follow(request.handle(), request.reading);
} catch (...) {
  request.complete(engine::current_error_code());
}

void NonblockingPath::free(Request& request) {
  {
    // The thread that completed the request may not have left it yet.
    const engine::Guard lock(engine_.mutex);
    request.own_learner.reset();
  }
  request.let_go();
  const engine::Guard lock(engine_.mutex);
  idle_.give_back(std::unique_ptr<Request>(&request));
}

void NonblockingPath::await(Request& request) {
  if (engine::threads_enabled) return;
  while (engine::Operation* const hold_up = request.hold_up()) engine_.wait(*hold_up);
}

bool NonblockingPath::progress() {
  if (!engine_.is_due()) return false;
  std::unique_lock lock(engine_.mutex, std::defer_lock);
  if (engine::threads_enabled && !lock.try_lock()) return false;
  if (engine_.progress()) return true;
  if (engine_.keep_house() && in_flight_.first() != nullptr) {
    if (engine::Operation* const hold_up = in_flight_.first()->hold_up()) engine_.watcher->watch(*hold_up);
  }
  const bool must_yield =
      in_flight_.first() != nullptr && engine_.is_crowded() && !tutti_host_yields_when_idle();
  if (lock) lock.unlock();
  if (must_yield) sched_yield();
  return false;
}

}  // namespace tutti
