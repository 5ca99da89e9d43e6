// The messages that go through Open MPI's point-to-point layer: all between nodes, and within a node those
// that shared memory cannot take.
#pragma once

#include "engine/transfer.hpp"

namespace tutti::engine {

/// Counts off one of the things that the transfer waits for.
inline void settle(Transfer& transfer) {
  if (--transfer.pending == 0) transfer.on_complete();
}

/// Takes the next bytes of a receive. Those that have no room make an error.
void deliver(Transfer& receive, const std::byte* source, Bytes length);

/// Copies the rest of a send aside, which frees its source.
void spill(Transfer& send);

class Network {
 public:
  /// Both start the transfer's bytes from `from` on, as one more thing that it waits for. A send or receive
  /// whose `piece` is not 0 follows Handling::piece.
  void send(Transfer& transfer, int rank, int tag, Bytes from, Bytes piece = 0);
  /// `coming` is how much the sender has announced, if it has.
  void receive(Transfer& transfer, int tag, std::optional<Bytes> coming, Bytes piece = 0);

  bool is_idle() const { return messages_.empty(); }
  /// Says whether any message has ended.
  bool poll();

 private:
  struct Message {
    void* handle;
    Transfer* transfer;
    Bytes piece;
    bool is_spilled;
  };

  /// Keeps the message, unless it has ended already.
  void watch(Message message, int error);
  bool has_ended(Message& message);

  List<Message> messages_;
};

}  // namespace tutti::engine
