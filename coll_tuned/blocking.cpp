#include "coll_tuned/blocking.hpp"

#include <sched.h>

#include "engine/pool.hpp"

namespace tutti::blocking {
namespace {

using engine::Operation;
using Clock = std::chrono::steady_clock;

/// A turn is about a microsecond of watching a flag, or one yield.
constexpr unsigned polls_per_turn = 16;
/// Open MPI's progress loop takes as long as a flag takes to cross between cores, or far longer with TCP.
constexpr unsigned turns_per_progress = 8;
/// By then a system call no longer matters, and the core may be shared after all.
constexpr unsigned turns_before_yielding = 256;

engine::Pool<Operation> pool;

[[gnu::noinline]] void wait_for(Operation& operation, bool is_crowded) {
  unsigned turns = 0;
  do {
    turns = operation.take_has_moved() ? 1 : turns + 1;
    const bool yields = is_crowded || turns > turns_before_yielding;
    // Other traffic of this process must move too.
    const bool progresses = turns % turns_per_progress == 0 || operation.waits_for_messages();
    if (progresses) tutti_host_progress();
    if (yields && (!progresses || (turns > 1 && !tutti_host_yields_when_idle()))) sched_yield();
  } while (!operation.advance());
}

int run(Operation& operation, engine::Communicator& communicator, const tutti_arguments& arguments) {
  const bool is_profiled = engine::job().profiler() != nullptr;
  const Clock::time_point started = is_profiled ? Clock::now() : Clock::time_point();
  const Operation::Need need = operation.prepare(communicator, arguments, Mode::blocking);
  if (need == Operation::Need::nothing) return MPI_SUCCESS;
  if (need == Operation::Need::running) {
    const bool is_crowded = engine::job().is_crowded();
    operation.start(communicator.place_blocking(), is_crowded ? 0 : polls_per_turn);
    if (!operation.advance()) wait_for(operation, is_crowded);
  }
  const int result = need == Operation::Need::stock ? tutti_host_run_stock(&arguments) : operation.error();
  if (is_profiled) {
    const auto time = Clock::now() - started;
    operation.record(time, time);
  }
  return result;
}

}  // namespace

void close() { pool.clear(); }

}  // namespace tutti::blocking

int tutti_run_blocking(tutti_communicator* communicator, const tutti_arguments* arguments) try {
  using tutti::blocking::pool;
  std::unique_ptr<tutti::engine::Operation> operation = pool.take();
  tutti::engine::Operation& running = *operation;
  const int result =
      tutti::blocking::run(running, *static_cast<tutti::engine::Communicator*>(communicator), *arguments);
  pool.give_back(std::move(operation), running);
  return result;
} catch (...) {
  return tutti::engine::current_error_code();
}
