#include "engine/network.hpp"

#include <ranges>

#include "host/copy.h"
#include "host/host.h"

namespace tutti::engine {
namespace {

/// Another piece follows one that is this much short of whole pages. That also leaves room for the network's
/// headers under a limit of whole pages. A message that has such a length by chance ends with an empty piece.
constexpr Bytes page = 4096;
constexpr Bytes shortest_piece = page - 128;

constexpr bool is_continued(Bytes length) { return length % page == shortest_piece; }

constexpr Bytes piece_within(Bytes limit) {
  return (std::max(limit, shortest_piece) - shortest_piece) / page * page + shortest_piece;
}

/// How far a sender may get ahead of its receiver, where Open MPI stores all that comes early.
constexpr Bytes most_ahead = Bytes{4} << 20;

}  // namespace

void deliver(Transfer& receive, const std::byte* source, Bytes length) {
  if (length > receive.size - receive.done) [[unlikely]] {
    receive.error = MPI_ERR_TRUNCATE;
    length = receive.size - receive.done;
  }
  if (receive.data != nullptr) {
    const Stopwatch watch(receive.copying);
    tutti_copy(receive.data + receive.done, source, length);
  } else if (length != 0) {
    receive.write(source, length);
  }
  receive.done += length;
}

[[gnu::noinline]] void spill(Transfer& send) {
  const Bytes left = send.size - send.done;
  send.spill = Loan(left);
  send.data != nullptr ? tutti_copy(send.spill.data(), send.data + send.done, left)
                       : send.read(send.done, send.spill.data(), left);
  send.data = displaced(send.spill.data(), -static_cast<Offset>(send.done));
  send.handling.is_buffered = false;
}

bool Network::Message::follows(const Message& earlier) const {
  return earlier.is_open && earlier.rank == rank && earlier.tag == tag &&
         earlier.transfer->sends == transfer->sends &&
         earlier.transfer->address.comm == transfer->address.comm;
}

Bytes Network::piece_for(const Transfer& transfer, Bytes from) const {
  if (from == 0 && transfer.is_for_open_mpi()) return unbounded;
  const Bytes size = transfer.size - from;
  const Handling& handling = transfer.handling;
  Bytes limit = size <= shortest_piece || is_monitored_ ? 0 : tutti_host_eager_limit();
  if (handling.fragment != 0) limit = std::min(limit, handling.fragment);
  if (limit != 0 && (transfer.data == nullptr || handling.goes_in_pieces(size, limit)))
    return piece_within(limit);
  return transfer.data != nullptr || (from == 0 && transfer.as_elements()) ? unbounded
                                                                           : piece_within(most_ahead / 16);
}

[[gnu::noinline]] void Network::send(Transfer& transfer, int rank, int tag, Bytes from) {
  if (transfer.size != 0 && transfer.handling.is_buffered) spill(transfer);
  start({&transfer, rank, tag, piece_for(transfer, from), from});
}

[[gnu::noinline]] void Network::receive(Transfer& transfer, int tag, std::optional<Bytes> coming) {
  start({&transfer, transfer.peers[0].rank, tag, coming.value_or(transfer.size - transfer.done)});
}

void Network::start(Message message) {
  if (messages_.size() == messages_.capacity()) messages_.reserve(2 * messages_.size() + 4);
  message.is_queued = open_ != 0 && is_behind_another(message, messages_.size());
  if (!message.is_queued) message.transfer->sends ? advance_send(message) : advance_receive(message);
  if (message.has_ended()) return;
  ++message.transfer->pending;
  open_ += message.is_open;
  messages_.push_back(std::move(message));
}

bool Network::is_behind_another(const Message& message, std::size_t earlier_ones) const {
  return std::ranges::any_of(std::span(messages_).first(earlier_ones) | std::views::reverse,
                             [&](const Message& earlier) { return message.follows(earlier); });
}

void Network::send_piece(Message& message, std::size_t window) {
  Transfer& transfer = *message.transfer;
  const Bytes left = transfer.size - message.offset;
  const Bytes length = std::min(left, message.longest_piece);
  Piece piece;
  Elements source{displaced(transfer.data, static_cast<Offset>(message.offset)), length, MPI_BYTE};
  if (transfer.data == nullptr && length != 0) {
    // The call may have failed and left its buffers since the message was started.
    if (const auto whole = message.longest_piece == unbounded ? transfer.as_elements() : std::nullopt) {
      source = *whole;
    } else {
      transfer.read(message.offset, source.first = (piece.packed = Loan(length)).data(), length);
    }
  }
  // Such a piece ends only when the receiver has got to it, and holds the window until then.
  const bool is_checkpoint = left / message.longest_piece > window &&
                             message.offset / message.longest_piece % divide_up(window, 4UZ) == 0;
  message.pieces.reserve(std::bit_ceil(message.pieces.size() + 1));
  const int error = tutti_host_send(
      transfer.address.comm, source.first, source.count, source.type, message.rank, message.tag,
      is_checkpoint || (transfer.is_synchronous && message.offset == 0), &piece.handle);
  if (error != MPI_SUCCESS) transfer.error = error;
  if (piece.handle != nullptr) message.pieces.push_back(std::move(piece));
  message.offset += length;
  message.is_open = is_continued(length) && error == MPI_SUCCESS;
}

bool Network::advance_send(Message& message) {
  const std::size_t window = std::max<Bytes>(most_ahead / message.longest_piece, 2);
  for (bool has_moved = false;;) {
    Bytes length = 0;
    if (!message.pieces.empty() &&
        tutti_host_test(message.pieces.front().handle, &length, &message.transfer->error)) {
      message.pieces.erase(message.pieces.begin());
      has_moved = true;
    } else if (message.is_open && message.pieces.size() < window) {
      send_piece(message, window);
    } else {
      return has_moved;
    }
  }
}

void Network::receive_piece(Message& message, const std::byte* left_over) {
  Transfer& transfer = *message.transfer;
  const Bytes room = transfer.size - transfer.done;
  Elements target{displaced(transfer.data, static_cast<Offset>(transfer.done)), message.longest_piece,
                  MPI_BYTE};
  Piece piece;
  if (target.count > room || (transfer.data == nullptr && target.count != 0)) {
    const bool is_whole = target.count <= room && transfer.done + message.offset == 0;
    if (const auto elements = is_whole ? transfer.as_elements() : std::nullopt) {
      target = *elements;
    } else {
      piece.packed = Loan(message.offset + target.count);
      target.first = std::copy_n(left_over, message.offset, piece.packed.data());
    }
  }
  message.pieces.reserve(1);
  const int error = tutti_host_receive(transfer.address.comm, target.first, target.count, target.type,
                                       message.rank, message.tag, &piece.handle);
  if (error != MPI_SUCCESS) transfer.error = error;
  if (piece.handle != nullptr) message.pieces.push_back(std::move(piece));
  message.is_open = message.longest_piece >= shortest_piece && error == MPI_SUCCESS;
}

bool Network::advance_receive(Message& message) {
  Transfer& transfer = *message.transfer;
  if (message.pieces.empty()) receive_piece(message, nullptr);
  bool has_moved = false;
  for (Bytes length = 0;
       !message.pieces.empty() && tutti_host_test(message.pieces[0].handle, &length, &transfer.error);) {
    const Loan packed = std::move(message.pieces[0].packed);
    message.pieces.clear();
    const bool continues = message.is_open && is_continued(length);
    // Open MPI gives the length that was sent, even if less had room.
    Bytes arrived = message.offset + std::min(length, message.longest_piece);
    if (packed.data() == nullptr) {
      transfer.done += std::min(arrived, transfer.size - transfer.done);
    } else {
      message.offset = continues ? arrived % transfer.unit : 0;
      deliver(transfer, packed.data(), arrived -= message.offset);
    }
    has_moved = true;
    message.is_open = false;
    message.longest_piece = length;
    if (continues) receive_piece(message, displaced(packed.data(), static_cast<Offset>(arrived)));
  }
  return has_moved;
}

bool Network::advance(Message& message) {
  const bool was_open = message.is_open;
  bool has_moved = true;
  try {
    has_moved = message.transfer->sends ? advance_send(message) : advance_receive(message);
  } catch (const std::bad_alloc&) {
    message.transfer->error = MPI_ERR_NO_MEM;
    message.is_open = false;
  }
  open_ -= was_open && !message.is_open;
  return has_moved;
}

[[gnu::noinline]] bool Network::poll() {
  bool has_moved = false;
  const std::size_t open_before = open_;
  std::size_t kept = 0;
  for (Message& message : messages_) {
    if (message.is_queued && open_ != open_before) message.is_queued = is_behind_another(message, kept);
    has_moved = (!message.is_queued && advance(message)) || has_moved;
    if (message.has_ended()) {
      has_moved = true;
      settle(*message.transfer);
    } else if (Message& place = messages_[kept++]; &place != &message) {
      place = std::move(message);
    }
  }
  messages_.erase(messages_.begin() + static_cast<std::ptrdiff_t>(kept), messages_.end());
  return has_moved;
}

}  // namespace tutti::engine
