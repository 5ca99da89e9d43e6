// Messages that ranks exchange before a communicator's first collective, to check that they agree.
#pragma once

#include <chrono>
#include <span>
#include <vector>

#include "host/host.h"

namespace tutti::component {

/// Buffers must last until a wait has succeeded. Everything throws std::runtime_error if a message fails.
class Greetings {
 public:
  explicit Greetings(MPI_Comm comm) : comm_(comm) {}

  void send(std::span<const std::byte> data, int rank);
  void receive(std::span<std::byte> data, int rank);
  /// Says whether all messages are through.
  bool wait_for(std::chrono::seconds limit);
  void wait();
  bool has_heard_from(int rank) const;

 private:
  struct Message {
    int sender;  ///< -1 for this rank
    void* handle = nullptr;
  };
  bool test();

  MPI_Comm comm_;
  std::vector<Message> pending_;
};

}  // namespace tutti::component
