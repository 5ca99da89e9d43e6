#include "engine/network.hpp"

#include "engine/processor.hpp"
#include "host/host.h"

namespace tutti::engine {

void deliver(Transfer& receive, const std::byte* source, Bytes length) {
  if (length > receive.size - receive.done) [[unlikely]] {
    receive.error = MPI_ERR_TRUNCATE;
    length = receive.size - receive.done;
  }
  if (receive.data != nullptr) {
    const Stopwatch watch(receive.copying);
    std::memcpy(receive.data + receive.done, source, length);
  } else if (length != 0) {
    receive.write(source, length);
  }
  receive.done += length;
}

[[gnu::noinline]] void spill(Transfer& send) {
  const Bytes left = send.size - send.done;
  send.spill = Loan(left);
  send.data != nullptr ? copy_private(send.spill.data(), send.data + send.done, left)
                       : send.read(send.spill.data(), left);
  send.data = displaced(send.spill.data(), -static_cast<Offset>(send.done));
  send.handling.is_buffered = false;
}

[[gnu::noinline]] void Network::send(Transfer& transfer, int rank, int tag, Bytes from, Bytes piece) {
  const auto start = [&](const Elements& elements) {
    Message message{nullptr, &transfer, 0, false};
    ++transfer.pending;
    const int error = tutti_host_send(transfer.address.comm, elements.first, elements.count, elements.type,
                                      rank, tag, &message.handle);
    watch(message, error);
  };
  const bool goes_in_pieces =
      transfer.size >= piece && transfer.size <= Handling::most_pieces * piece && piece != 0;
  if (transfer.data == nullptr && !transfer.handling.is_buffered && from == 0 && !goes_in_pieces) {
    if (const std::optional<Elements> elements = transfer.as_elements()) return start(*elements);
  }
  if (transfer.size != 0 && (transfer.data == nullptr || transfer.handling.is_buffered)) spill(transfer);
  // A message of exactly one piece is always followed by another, so that the receiver need not know the
  // size.
  for (; goes_in_pieces && transfer.size - from >= piece; from += piece)
    start({transfer.data + from, piece, MPI_BYTE});
  start({displaced(transfer.data, static_cast<Offset>(from)), transfer.size - from, MPI_BYTE});
}

[[gnu::noinline]] void Network::receive(Transfer& transfer, int tag, std::optional<Bytes> coming,
                                        Bytes piece) {
  const Bytes room = transfer.size - transfer.done;
  Elements target{displaced(transfer.data, static_cast<Offset>(transfer.done)), coming.value_or(room),
                  MPI_BYTE};
  Message message{nullptr, &transfer, piece, target.count > room};
  if (transfer.data == nullptr && target.count != 0 && !message.is_spilled) {
    const std::optional<Elements> elements = transfer.done == 0 ? transfer.as_elements() : std::nullopt;
    message.is_spilled = !elements;
    if (!message.is_spilled) target = *elements;
  }
  if (message.is_spilled) target.first = (transfer.spill = Loan(target.count)).data();
  ++transfer.pending;
  const int error = tutti_host_receive(transfer.address.comm, target.first, target.count, target.type,
                                       transfer.peers[0].rank, tag, &message.handle);
  watch(message, error);
}

void Network::watch(Message message, int error) {
  if (error != MPI_SUCCESS) message.transfer->error = error;
  if (!has_ended(message)) messages_.push_back(message);
}

bool Network::has_ended(Message& message) {
  Transfer& transfer = *message.transfer;
  Bytes length = 0;
  if (message.handle != nullptr && !tutti_host_test(message.handle, &length, &transfer.error)) return false;
  if (!transfer.sends) {
    if (!message.is_spilled || transfer.error != MPI_SUCCESS)
      length = std::min(length, transfer.size - transfer.done);
    if (message.is_spilled) deliver(transfer, transfer.spill.data(), length);
    if (!message.is_spilled) transfer.done += length;
    if (length == message.piece && length != 0 && transfer.error == MPI_SUCCESS)
      receive(transfer, transfer.address.tag, std::nullopt, message.piece);
  }
  settle(transfer);
  return true;
}

[[gnu::noinline]] bool Network::poll() {
  // By index, since a piece that has come adds the next.
  std::size_t kept = 0;
  for (std::size_t i = 0; i < messages_.size(); ++i) {  // NOLINT(modernize-loop-convert)
    if (Message message = messages_[i]; !has_ended(message)) messages_[kept++] = message;
  }
  const bool has_moved = kept != messages_.size();
  messages_.resize(kept);
  return has_moved;
}

}  // namespace tutti::engine
