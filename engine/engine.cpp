#include "engine/engine.hpp"

#include <sched.h>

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
  if (has_moved) run_awake();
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

[[gnu::noinline, gnu::flatten]] void Engine::wait(const Operation& operation) {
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
    const bool is_long = turns > (is_shared ? yields_without_progress : turns_without_progress);
    // After a stage on the node, other nodes' messages are often there. After a flat plan's own sends, the
    // peers on this core must run first.
    const bool looks_first = turns == 1 && needs_open_mpi &&
                             (algorithm.has_stages || algorithm.is_for_shared_memory ||
                              (has_ever_moved && transport_.is_streaming()));
    // Open MPI yields only when it finds nothing to do.
    const bool leaves_yielding = is_long && !needs_open_mpi && tutti_host_yields_when_idle();
    if (threads_enabled) mutex.unlock();
    // Yielding comes first, so that what the progress loop then brings in is acted on at once.
    if ((is_shared || turns % turns_per_yield == 0) && !looks_first && !leaves_yielding) sched_yield();
    if (needs_open_mpi || is_long) tutti_host_progress(leaves_yielding);
    if (threads_enabled) mutex.lock();
  }
  --waiting_;
  has_work_.store(!transport_.is_idle(), std::memory_order_relaxed);
}

}  // namespace tutti::engine
