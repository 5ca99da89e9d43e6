#include "engine/engine.hpp"

#include <sched.h>

#include <thread>

#include "engine/processor.hpp"

namespace tutti::engine {

void Engine::start(Operation& operation) {
  operation.is_awake_ = true;
  if (is_running_) {
    has_work_.store(true, std::memory_order_relaxed);
    return run_soon(operation);
  }
  is_running_ = true;
  transport_.is_attended = operation.call().mode == Mode::blocking;
  // Looking for its messages may bring in those of others, and the other way round.
  do {
    operation.advance();
    if (awake_.first() != nullptr) run_awake();
  } while (!operation.has_ended() && operation.has_news_);
  operation.is_awake_ = false;
  is_running_ = false;
  has_work_.store(!transport_.is_idle(), std::memory_order_relaxed);
}

[[gnu::noinline, gnu::flatten]] void Engine::run_awake() {
  while (Operation* const operation = awake_.pop()) {
    operation->patience_ = {};  // the engine does the polling from now on
    operation->advance();
    operation->is_awake_ = false;
    if (operation->has_ended()) operation->on_end();
  }
}

inline bool Engine::poll(bool relieves) {
  if (std::exchange(is_running_, true)) return false;
  bool has_moved = false;
  try {
    has_moved = relieves && transport_.relieve_a_peer();
    has_moved = transport_.poll() || has_moved;
  } catch (const std::bad_alloc&) {
    // The envelope stays in its queue until there is memory to set it aside.
  }
  has_moved = has_moved || awake_.first() != nullptr;
  if (has_moved) {
    ++moves_;
    run_awake();
  }
  is_running_ = false;
  return has_moved;
}

bool Engine::progress() {
  if (is_running_) return false;
  transport_.is_attended = waiting_ != 0;
  const bool has_moved = poll(true);
  // The program may not test again for a long time, and Open MPI takes in only a piece or so on each turn.
  for (bool moves = has_moved; moves;) {
    moves = poll(false);
    if (moves || transport_.is_attended || !transport_.waits_for_open_mpi()) continue;
    for (int turn = 0; turn < turns_after_a_piece && !moves; ++turn) {
      is_running_ = true;
      tutti_host_progress(false);
      is_running_ = false;
      moves = poll(false);
    }
  }
  has_work_.store(!transport_.is_idle(), std::memory_order_relaxed);
  return has_moved;
}

void Engine::give_up(Operation& operation, const Fault& fault) {
  if (is_running_ || operation.is_awake_ || operation.has_ended()) return;
  is_running_ = true;
  operation.fault_ = fault;
  operation.fail(fault.code);
  operation.on_end();
  run_awake();
  is_running_ = false;
}

bool Engine::keep_house() {
  constexpr std::int64_t period_ms = 50;
  // This clock costs next to nothing.
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  const std::int64_t now_ms = time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
  if (now_ms < next_housekeeping_ || is_running_) return false;
  next_housekeeping_ = now_ms + period_ms;
  watcher->keep_house(waiting_ != 0 ? Activity::in_collective : Activity::elsewhere_in_mpi);
  return true;
}

/// Until something moves. Nobody wakes a rank, since messages through Open MPI could not. So it takes naps,
/// which stay short beside the wait, and only while the process's other traffic is quiet too.
[[gnu::noinline]] void Engine::wait_long(Operation& operation) {
  using namespace std::chrono_literals;
  constexpr auto first_nap_after = 8ms;
  constexpr auto awake_after_work = 500us;
  constexpr Clock::duration longest_nap = 2ms;
  constexpr int wait_over_nap = 200;
  // Only a turn's length tells that the kernel's sockets had something. After a nap, cold caches can
  // make an idle one as long.
  constexpr auto turn_with_work = 12us;
  constexpr auto awake_in_doubt = 80us;

  const Clock::time_point began = Clock::now();
  Clock::time_point awake_until = began + first_nap_after;
  const std::uint64_t moves = moves_;
  bool has_worked = false;
  for (unsigned turns = 1; moves_ == moves && !operation.has_ended(); ++turns) {
    if (poll(true)) return;
    keep_house();
    if (!operation.has_ended()) watcher->watch(operation);
    const Unguard unlock(mutex);
    const Clock::duration waited = Clock::now() - began;
    const bool naps = began + waited > awake_until;
    if (naps) {
      std::this_thread::sleep_for(std::min(waited / wait_over_nap, longest_nap));
    } else if (!has_worked && (is_crowded() || turns % turns_per_yield == 0)) {
      sched_yield();
    }
    const Clock::time_point before = Clock::now();
    has_worked = tutti_host_poll_transports();
    tutti_host_progress(false);
    if (const Clock::time_point now = Clock::now(); has_worked || now - before > turn_with_work)
      awake_until = std::max(awake_until, now + (naps && !has_worked ? awake_in_doubt : awake_after_work));
  }
}

[[gnu::noinline, gnu::flatten]] void Engine::wait(Operation& operation) {
  const bool is_shared = is_crowded();
  ++waiting_;
  const Algorithm& algorithm = *operation.decision().whole->algorithm;
  bool has_ever_moved = false;
  for (unsigned turns = 1; !operation.has_ended(); ++turns) {
    const bool needs_open_mpi = transport_.waits_for_open_mpi();
    transport_.is_attended = true;
    bool has_moved = false;
    for (unsigned polls = is_shared || needs_open_mpi ? 1 : polls_per_turn; polls > 0 && !has_moved;
         --polls) {
      has_moved = poll(false);
      if (has_moved || is_shared) break;
      transport_.prefetch();
      relax();
    }
    if (has_moved) {
      turns = 0;
      has_ever_moved = true;
      continue;
    }
    if (turns > turns_before_a_long_wait) [[unlikely]] {
      wait_long(operation);
      turns = 0;
      continue;
    }
    const bool is_long = turns > (is_shared ? yields_without_progress : turns_without_progress);
    // After a stage on the node, other nodes' messages are often there. After a flat plan's own sends, the
    // peers on this core must run first.
    const bool looks_first = turns == 1 && needs_open_mpi &&
                             (algorithm.has_stages || algorithm.is_for_shared_memory ||
                              (has_ever_moved && transport_.is_streaming()));
    // Open MPI yields only when it finds nothing to do.
    const bool leaves_yielding = is_long && !needs_open_mpi && tutti_host_yields_when_idle();
    const Unguard unlock(mutex);
    // Yielding comes first, so that what the progress loop then brings in is acted on at once.
    if ((is_shared || turns % turns_per_yield == 0) && !looks_first && !leaves_yielding) sched_yield();
    if (needs_open_mpi || is_long) {
      tutti_host_progress(leaves_yielding);
    } else if (is_shared && turns % yields_per_glance == 0 && tutti_host_poll_transports()) {
      turns = yields_without_progress;
    }
  }
  --waiting_;
  has_work_.store(!transport_.is_idle(), std::memory_order_relaxed);
}

}  // namespace tutti::engine
