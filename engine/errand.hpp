// A small collective that Tutti makes for itself, ahead of one of the program's.
#pragma once

#include "engine/engine.hpp"

namespace tutti::engine {

class Errand : public Operation, public FromRecycler {
 public:
  using Operation::Operation;

  /// It blocks only if the call does, and then in `Engine::wait`. The program's rules have no say.
  [[gnu::noinline]] void run(const Operation& call, const Selector& selector, const Tags& tags,
                             tutti_arguments arguments) noexcept try {
    arguments.comm = call.communicator().comm();
    arguments.is_open_mpis_own = true;
    buffers().drop_kept_input();
    prepare(call.communicator(), selector.defaults(), arguments,
            call.call().mode == Mode::blocking ? Mode::blocking : Mode::nonblocking);
    act_for(call.entry());
    start(tags, nullptr);
  } catch (...) {
    fail(current_error_code());
  }

  /// In place.
  static tutti_arguments allreduce_of(void* values, std::size_t count, MPI_Datatype type, MPI_Op op) {
    tutti_arguments arguments{};
    arguments.collective = index_of(Collective::allreduce);
    arguments.op = op;
    arguments.send.buffer = MPI_IN_PLACE;
    arguments.receive = {values, static_cast<std::int64_t>(count), type, 0, 0, nullptr};
    return arguments;
  }
};

}  // namespace tutti::engine
