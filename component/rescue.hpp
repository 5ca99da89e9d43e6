// Saves something when the process ends without MPI_Finalize: by `exit`, or by the SIGTERM of a time limit.
//
// A signal handler may do next to nothing, so it wakes a thread. That saves, and then sends the signal again
// for whoever had it before.
#pragma once

#include <functional>
#include <thread>

namespace tutti::component {

/// There is at most one at a time.
class Rescue {
 public:
  /// `save` may be called on any thread, and more than once.
  explicit Rescue(std::function<void()> save);
  ~Rescue();
  Rescue(const Rescue&) = delete;
  Rescue& operator=(const Rescue&) = delete;

 private:
  std::function<void()> save_;
  std::jthread thread_;
};

}  // namespace tutti::component
