// The messages that go through Open MPI's point-to-point layer: all between nodes, and within a node those
// that shared memory cannot take.
//
// A sender may cut a message into pieces: to stay under the size at which the network waits for a handshake,
// or to pack a little at a time. A piece's length tells whether another follows, so the receiver need not
// know the sender's choice, nor how much comes.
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
  /// Under monitoring, a message stays whole where it can, so that it counts once.
  explicit Network(bool is_monitored) : is_monitored_(is_monitored) {}

  /// Both start the rest of the transfer, as one more thing that it waits for.
  void send(Transfer& transfer, int rank, int tag, Bytes from);
  /// `coming` is how much the sender has announced, if it has.
  void receive(Transfer& transfer, int tag, std::optional<Bytes> coming = std::nullopt);

  bool is_idle() const { return messages_.empty(); }
  /// A long message is under way, so more is likely to come at once.
  bool is_streaming() const { return open_ != 0; }
  /// Says whether any piece has ended.
  bool poll();

 private:
  struct Piece {
    void* handle = nullptr;
    Loan packed;  ///< unless Open MPI works on the transfer's own bytes
  };
  struct Message {
    Transfer* transfer;
    int rank;
    int tag;
    Bytes longest_piece;
    /// Of a send, the first byte that has not started. Of a receive, the bytes at the front of `packed`
    /// that are short of a whole element.
    Bytes offset = 0;
    /// Pieces match in order, so a message waits while an earlier one on its route is open.
    bool is_queued = false;
    bool is_open = true;  ///< it may start more pieces
    List<Piece> pieces{};

    bool follows(const Message& earlier) const;
    bool has_ended() const { return !is_open && pieces.empty(); }
  };

  Bytes piece_for(const Transfer& transfer, Bytes from) const;
  void start(Message message);
  bool is_behind_another(const Message& message, std::size_t earlier_ones) const;
  /// These say whether a piece has ended.
  bool advance(Message& message);
  static bool advance_send(Message& message);
  static bool advance_receive(Message& message);
  static void send_piece(Message& message, std::size_t window);
  static void receive_piece(Message& message, const std::byte* left_over);

  bool is_monitored_;
  List<Message> messages_;
  std::size_t open_ = 0;  ///< of those
};

}  // namespace tutti::engine
