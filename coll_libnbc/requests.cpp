#include "coll_libnbc/requests.hpp"

#include <sched.h>

#include <atomic>

#include "coll_libnbc/request.hpp"
#include "engine/pool.hpp"
#include "engine/waiting.hpp"

namespace tutti::nonblocking {
namespace {

using engine::Communicator;
using engine::Operation;
using Clock = std::chrono::steady_clock;

engine::Pool<Request> pool;
/// Guards everything below, and all nonblocking and persistent state of every communicator. It is recursive
/// because sending can run the progress loop, which can start a call.
std::recursive_mutex mutex;
/// Never destroyed: a program may call MPI from an exit handler.
std::vector<Request*>& active = *new std::vector<Request*>;

bool is_advancing = false;
bool is_in_progress_loop = false;

bool is_profiled() { return engine::job().profiler() != nullptr; }

[[gnu::noinline]] bool advance_timed(Request& request, bool is_starting, unsigned polls) {
  const Clock::time_point resumed = is_starting ? request.started : Clock::now();
  const bool has_ended = request.operation.advance(polls);
  const Clock::time_point now = Clock::now();
  request.time_inside += now - resumed;
  if (has_ended) request.operation.record(request.time_inside, now - request.started);
  return has_ended;
}

/// Says whether the request's operation has ended.
bool advance(Request& request, bool is_starting, unsigned polls = 0) {
  return is_profiled() ? advance_timed(request, is_starting, polls) : request.operation.advance(polls);
}

/// Returns how many requests have moved.
int advance_all(unsigned polls = 0) {
  std::unique_lock lock(mutex, std::defer_lock);
  if ((engine::threads_enabled && !lock.try_lock()) || is_advancing) return 0;
  is_advancing = true;
  int events = 0;
  std::size_t kept = 0;
  // By index, since the list can grow meanwhile.
  for (std::size_t i = 0; i < active.size(); ++i) {  // NOLINT(modernize-loop-convert)
    Request& request = *active[i];
    const bool has_ended = advance(request, false, polls);
    if (request.operation.take_has_moved() || has_ended) ++events;
    if (has_ended) {
      request.complete(request.operation.error());
    } else {
      active[kept++] = &request;
    }
  }
  active.resize(kept);
  engine::requests_in_flight.store(kept, std::memory_order_relaxed);
  is_advancing = false;
  return events;
}

int progress() {
  if (engine::requests_in_flight.load(std::memory_order_relaxed) == 0) return 0;
  const int events = advance_all();
  if (events == 0 && engine::job().is_crowded() && !tutti_host_yields_when_idle()) sched_yield();
  return events;
}

/// Starts the operation and runs it as far as it goes. Says whether that was to its end.
bool start(Request& request, engine::Placement placement) {
  if (active.size() == active.capacity()) active.reserve(2 * active.size() + 16);
  request.operation.start(placement);
  if (is_advancing) return false;
  is_advancing = true;
  const bool has_ended = advance(request, true);
  is_advancing = false;
  request.operation.take_has_moved();
  return has_ended;
}

void keep_advancing(Request& request) {
  active.push_back(&request);
  engine::requests_in_flight.store(active.size(), std::memory_order_relaxed);
  if (!std::exchange(is_in_progress_loop, true)) {
    tutti_host_add_progress(progress);
    tutti_host_intercept_waits(true);
  }
}

void start_clock(Request& request) {
  if (!is_profiled()) return;
  request.started = Clock::now();
  request.time_inside = {};
}

void give_back(std::unique_ptr<Request> request) {
  Operation& operation = request->operation;
  pool.give_back(std::move(request), operation);
}

[[gnu::noinline]] int hand_to_stock(std::unique_ptr<Request> request) {
  request->operation.record({}, {});
  give_back(std::move(request));
  return TUTTI_TO_STOCK;
}

int run_nonblocking(Communicator& communicator, const tutti_arguments& arguments, MPI_Request& handle) {
  const engine::Guard lock(mutex);
  std::unique_ptr<Request> request = pool.take();
  start_clock(*request);
  Operation& operation = request->operation;
  const Operation::Need need = operation.prepare(communicator, arguments, Mode::nonblocking);
  if (need == Operation::Need::stock) return hand_to_stock(std::move(request));
  const bool runs = need == Operation::Need::running;
  if (runs) request->note_objects(communicator, arguments);
  const auto place = [&] {
    return arguments.is_open_mpis_own ? communicator.place_open_mpis_own()
                                      : communicator.place_nonblocking(operation.schedule());
  };
  if (!runs || start(*request, place())) {
    const int error = runs ? operation.error() : MPI_SUCCESS;
    handle = tutti_host_finished_request();
    give_back(std::move(request));
    return error;
  }
  // From here on peers and messages refer to it, so it must not be freed, whatever happens.
  Request& running = *request.release();
  handle = running.hand_out(false);
  keep_advancing(running);
  return MPI_SUCCESS;
}

int make_persistent(Communicator& communicator, const tutti_arguments& arguments, MPI_Request& handle) {
  // Outside the lock, since it may wait for other ranks.
  const std::optional<int> first_tag = communicator.persistent_tags().next();
  if (!first_tag) return TUTTI_TO_STOCK;
  const engine::Guard lock(mutex);
  std::unique_ptr<Request> request = pool.take();
  const Operation::Need need = request->operation.prepare(communicator, arguments, Mode::persistent);
  if (need == Operation::Need::stock) return hand_to_stock(std::move(request));
  request->note_objects(communicator, arguments);
  if (need == Operation::Need::running) {
    request->own_stream = communicator.new_stream(*first_tag);
    communicator.persistent_tags().take();
  }
  handle = request->hand_out(true);
  static_cast<void>(request.release());
  return MPI_SUCCESS;
}

void start_persistent(Request& request) try {
  if (!request.own_stream) return request.complete(MPI_SUCCESS);
  const engine::Guard lock(mutex);
  start_clock(request);
  if (start(request, {request.own_stream.get()})) return request.complete(request.operation.error());
  keep_advancing(request);
} catch (...) {
  request.complete(engine::current_error_code());
}

/// MPI_Wait would turn the whole progress loop. For a lone request, waiting as a blocking call does is
/// quicker.
void await(Request& request) {
  const auto is_alone = [&] { return active.size() == 1 && active.front() == &request; };
  if (engine::threads_enabled || is_advancing || !is_alone()) return;
  const unsigned polls = engine::Waiter::polls_per_turn();
  engine::Waiter waiter(request.operation, 1);
  for (int events = advance_all(polls); is_alone(); events = advance_all(polls)) waiter.take_turn(events > 0);
}

}  // namespace

void close() {
  if (std::exchange(is_in_progress_loop, false)) {
    tutti_host_remove_progress(progress);
    tutti_host_intercept_waits(false);
  }
  active = std::vector<Request*>();
  engine::requests_in_flight = 0;
  pool.clear();
}

}  // namespace tutti::nonblocking

using tutti::engine::Communicator;
using tutti::nonblocking::Request;

[[gnu::flatten]] int tutti_run_nonblocking(tutti_communicator* communicator, const tutti_arguments* arguments,
                                           MPI_Request* request) try {
  return tutti::nonblocking::run_nonblocking(*static_cast<Communicator*>(communicator), *arguments, *request);
} catch (...) {
  return tutti::engine::current_error_code();
}

int tutti_make_persistent(tutti_communicator* communicator, const tutti_arguments* arguments,
                          MPI_Request* request) try {
  return tutti::nonblocking::make_persistent(*static_cast<Communicator*>(communicator), *arguments, *request);
} catch (...) {
  return tutti::engine::current_error_code();
}

[[gnu::flatten]] void tutti_start_request(void* owner) {
  tutti::nonblocking::start_persistent(*static_cast<Request*>(owner));
}

[[gnu::flatten]] void tutti_await_request(void* owner) {
  tutti::nonblocking::await(*static_cast<Request*>(owner));
}

[[gnu::flatten]] void tutti_free_request(void* owner) {
  std::unique_ptr<Request> request(static_cast<Request*>(owner));
  {
    // Besides, the thread that completed the request may not have left it yet.
    const tutti::engine::Guard lock(tutti::nonblocking::mutex);
    if (!request->operation.is_abandoned()) request->operation.forget();
  }
  request->let_go();
  tutti::nonblocking::give_back(std::move(request));
}
