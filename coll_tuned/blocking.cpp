#include "coll_tuned/blocking.hpp"

namespace tutti {

using engine::Operation;

inline int BlockingPath::carry_out(Operation& operation, observe::Observer& observer,
                                   const tutti_arguments& arguments, observe::Reading* reading) {
  observer.begin(operation, reading);
  if (operation.decision().whole->algorithm->is_stock()) [[unlikely]] {
    const engine::Unguard unlock(engine_.mutex);
    return tutti_host_run_stock(&arguments);
  }
  engine::Communicator& communicator = operation.communicator();
  operation.start(communicator.blocking_tags(), reading != nullptr ? &reading->tally : nullptr);
  observer.note(operation.decision(), operation.substitution());
  if (!operation.has_ended()) engine_.wait(operation);
  communicator.is_out_of_step = operation.is_abandoned();
  return operation.error();
}

[[gnu::noinline, gnu::flatten]] int BlockingPath::run_after_errands(
    Operation& operation, const Selector& selector, observe::Observer& observer, engine::Learner& learner,
    const tutti_arguments& arguments, observe::Reading* reading) {
  engine::Pupil pupil{&operation, &selector, operation.communicator().blocking_tags()};
  if (checks_) {
    pupil.error = observe::compare_now(operation, selector);
  } else {
    learner.admit_blocking(pupil);
  }
  if (pupil.error != MPI_SUCCESS) return pupil.error;
  const int result = carry_out(operation, observer, arguments, reading);
  learner.dismiss(pupil);
  return result;
}

int BlockingPath::run(engine::Communicator& communicator, const Selector& selector,
                      observe::Observer& observer, engine::Learner& learner,
                      const tutti_arguments& arguments) {
  std::optional<observe::Reading> kept;
  observe::Reading* const reading = observer.profiles() ? &kept.emplace(engine::Clock::now()) : nullptr;
  const engine::Guard lock(engine_.mutex);
  std::unique_ptr<Operation> operation = idle_.take(engine_);
  int result = MPI_SUCCESS;
  if (operation->prepare(communicator, selector, arguments, Mode::blocking) != Operation::Need::nothing) {
    if (communicator.is_out_of_step) return MPI_ERR_INTERN;
    operation->enter();
    const bool has_errands =
        checks_ || operation->decision().candidates != nullptr || learner.is_owed_a_meeting();
    result = has_errands ? run_after_errands(*operation, selector, observer, learner, arguments, reading)
                         : carry_out(*operation, observer, arguments, reading);
    if (reading != nullptr) observer.end_blocking(*operation, arguments, *reading);
  }
  idle_.give_back(std::move(operation));
  return result;
}

}  // namespace tutti
