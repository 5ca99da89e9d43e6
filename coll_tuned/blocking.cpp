#include "coll_tuned/blocking.hpp"

namespace tutti {

using engine::Clock;
using engine::Operation;

int BlockingPath::run(engine::Communicator& communicator, const Selector& selector,
                      observe::Observer& observer, const tutti_arguments& arguments) {
  const Clock::time_point started = observer.profiles() ? Clock::now() : Clock::time_point();
  const engine::Guard lock(engine_.mutex);
  std::unique_ptr<Operation> operation = idle_.take(engine_);
  const Operation::Need need = operation->prepare(communicator, selector, arguments, Mode::blocking);
  observe::Reading reading;
  if (need != Operation::Need::nothing)
    observer.begin(operation->call(), operation->query(), operation->decision(), reading);

  int result = MPI_SUCCESS;
  if (need == Operation::Need::running) {
    if (communicator.is_out_of_step) return MPI_ERR_INTERN;
    operation->start(communicator.blocking_tags(), reading.tally());
    observer.note(operation->decision(), operation->substitution());
    if (!operation->has_ended()) engine_.wait(*operation);
    result = operation->error();
    communicator.is_out_of_step = operation->is_abandoned();
  } else if (need == Operation::Need::stock) {
    if (engine::threads_enabled) engine_.mutex.unlock();
    result = tutti_host_run_stock(&arguments);
    if (engine::threads_enabled) engine_.mutex.lock();
  }
  idle_.give_back(std::move(operation));
  if (reading.tally() != nullptr) {
    const Clock::duration time = Clock::now() - started;
    reading.record(time, time);
  }
  return result;
}

}  // namespace tutti
