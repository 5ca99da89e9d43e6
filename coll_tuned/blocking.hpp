// The blocking path: runs a call to its end.
#pragma once

#include "engine/learner.hpp"
#include "engine/pool.hpp"
#include "observe/comparison.hpp"
#include "observe/observer.hpp"

namespace tutti {

class BlockingPath {
 public:
  /// If it `checks`, it compares each call's arguments across the ranks, and tries no candidates.
  BlockingPath(engine::Engine& engine, bool checks) : engine_(engine), checks_(checks) {}

  /// Returns an MPI error code.
  int run(engine::Communicator& communicator, const Selector& selector, observe::Observer& observer,
          engine::Learner& learner, const tutti_arguments& arguments);

 private:
  int run_after_errands(engine::Operation& operation, const Selector& selector, observe::Observer& observer,
                        engine::Learner& learner, const tutti_arguments& arguments,
                        observe::Reading* reading);
  int carry_out(engine::Operation& operation, observe::Observer& observer, const tutti_arguments& arguments,
                observe::Reading* reading);

  engine::Engine& engine_;
  bool checks_;
  engine::Pool<engine::Operation> idle_;
};

}  // namespace tutti
