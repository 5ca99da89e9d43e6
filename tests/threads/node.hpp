// The transports of one node's ranks, in one process. Open MPI is replaced by a stand-in that copies a
// message when its receive is posted.
#pragma once

#include <memory>
#include <vector>

#include "engine/transport.hpp"

namespace tutti::engine {

/// A message of plain bytes.
struct Parcel final : Transfer {
  Parcel(const Address& where, std::vector<Peer> ranks, bool is_send, std::vector<std::byte> contents)
      : Transfer(where, {}, is_send, nullptr, contents.size()),
        to(std::move(ranks)),
        bytes(std::move(contents)) {
    peers = to;
  }
  void read(Bytes from, std::byte* target, Bytes length) override {
    std::copy_n(bytes.data() + from, length, target);
  }
  void write(const std::byte* source, Bytes length) override {
    std::copy_n(source, length, bytes.data() + done);
  }
  std::optional<Elements> as_elements() const override { return std::nullopt; }
  void on_complete() override {}

  std::vector<Peer> to;
  std::vector<std::byte> bytes;
};

std::vector<std::byte> pattern(Bytes size, std::uint64_t seed);

class Node {
 public:
  Node(int ranks, Bytes arena_size);

  Transport& transport(int rank) { return *transports_[rank]; }
  /// Odd seeds give their bytes in one piece, and even ones through `read` and `write`.
  std::unique_ptr<Parcel> send(int from, const std::vector<int>& to, int tag, Bytes size, std::uint64_t seed,
                               Handling handling = {});
  std::unique_ptr<Parcel> receive(int at, int from, int tag, Bytes room, std::uint64_t seed = 1);
  /// Polls as that rank.
  void wait(int rank, const Parcel& parcel);
  /// Polls as all ranks in turn.
  void wait_in_turn(const Parcel& parcel);
  /// Since the node was made.
  static int messages_through_open_mpi();

 private:
  std::unique_ptr<Parcel> make(int rank, const std::vector<int>& peers, int tag, bool sends,
                               std::vector<std::byte> bytes, std::uint64_t seed);

  std::vector<std::unique_ptr<Arena>> arenas_;
  std::vector<std::unique_ptr<Transport>> transports_;
  std::vector<int> ranks_;  ///< a rank's communicator is the address of its number
};

}  // namespace tutti::engine
