// The blocking path: runs a call to its end.
#pragma once

#include "engine/engine.hpp"
#include "engine/pool.hpp"
#include "observe/observer.hpp"

namespace tutti {

class BlockingPath {
 public:
  explicit BlockingPath(engine::Engine& engine) : engine_(engine) {}

  /// Returns an MPI error code.
  int run(engine::Communicator& communicator, const Selector& selector, observe::Observer& observer,
          const tutti_arguments& arguments);

 private:
  engine::Engine& engine_;
  engine::Pool<engine::Operation> idle_;
};

}  // namespace tutti
