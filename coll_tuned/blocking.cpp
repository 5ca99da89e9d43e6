#include "coll_tuned/blocking.hpp"

#include "engine/pool.hpp"
#include "engine/waiting.hpp"

namespace tutti::blocking {
namespace {

using engine::Operation;
using Clock = std::chrono::steady_clock;

engine::Pool<Operation> pool;

[[gnu::noinline]] void wait_for(Operation& operation) {
  engine::Waiter waiter(operation, 0);
  do {
    waiter.take_turn(operation.take_has_moved());
  } while (!operation.advance(engine::Waiter::polls_per_turn()));
}

int run(Operation& operation, engine::Communicator& communicator, const tutti_arguments& arguments) {
  const bool is_profiled = engine::job().profiler() != nullptr;
  const Clock::time_point started = is_profiled ? Clock::now() : Clock::time_point();
  const Operation::Need need = operation.prepare(communicator, arguments, Mode::blocking);
  if (need == Operation::Need::nothing) return MPI_SUCCESS;
  if (need == Operation::Need::running) {
    operation.start(communicator.place_blocking());
    if (!operation.advance(engine::Waiter::polls_per_turn())) wait_for(operation);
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

[[gnu::flatten]] int tutti_run_blocking(tutti_communicator* communicator,
                                        const tutti_arguments* arguments) try {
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
