#include "engine/channel.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <system_error>
#include <utility>

#include "coll_base/region.hpp"

namespace tutti::engine {
namespace {

constexpr Bytes least_ring = Bytes{16} << 10;
constexpr Bytes most_claimed = 2048;
/// Writing lines that a reader has only just read is slow, so room is not reused sooner than this if there is
/// more.
constexpr Bytes reuse_distance = Bytes{256} << 10;

/// How many publications of this size a ring should hold. Large ones are segments of a pipeline. Medium ones
/// get little room, since many communicators or persistent requests may each have a ring.
Bytes depth_for(Bytes size) {
  return size >= least_ring ? 8 : std::clamp<Bytes>(2 * least_ring / size, 4, cells_per_track);
}

}  // namespace

void Channel::connect(Arena& arena, TrackLines& own, std::vector<Peer> peers) {
  arena_ = &arena;
  own_ = &own;
  peers_ = std::move(peers);
}

Extent Channel::disconnect() {
  if (arena_ != nullptr) arena_->forget(*this);
  return ring_;
}

bool Channel::is_released(Record& record) {
  const auto has_passed = [&](const Peer& peer) {
    return static_cast<std::int64_t>(peer.reached - record.phase) > 0;
  };
  for (; record.unreleased != 0; record.unreleased &= record.unreleased - 1) {
    for (std::size_t member = std::countr_zero(record.unreleased); member < peers_.size(); member += 64) {
      Peer& peer = peers_[member];
      if (has_passed(peer)) continue;
      peer.reached = peer.lines->reached.load(std::memory_order_acquire);
      if (!has_passed(peer)) return false;
    }
  }
  record.ring_bytes = 0;
  return true;
}

bool Channel::test_sends(Record& record) {
  while (!record.sends.empty() && messenger_.test(record.sends.back(), send_error_)) record.sends.pop_back();
  return record.sends.empty();
}

bool Channel::flush_sends(int& error) {
  has_sends_ =
      !std::all_of(records_.begin(), records_.end(), [this](Record& record) { return test_sends(record); });
  if (send_error_ != 0) error = std::exchange(send_error_, 0);
  return !has_sends_;
}

/// False while the old ring is being read.
bool Channel::grow_ring(Bytes size) {
  const Bytes wanted =
      std::max(std::min(std::bit_ceil(size * depth_for(size)), arena_->fair_ring_size()), 2 * size);
  const Bytes rounded = divide_up(wanted, least_ring) * least_ring;
  if (rounded <= ring_.size) return true;
  for (Record& record : records_) {
    if (record.ring_bytes != 0 && !is_released(record)) return false;
  }
  ring_ = arena_->exchange_ring(*this, ring_, rounded);
  if (ring_.size < size)
    ring_ = arena_->exchange_ring(*this, ring_, divide_up(size, least_ring) * least_ring);
  ring_head_ = 0;
  return true;
}

std::byte* Channel::open_outside_cell(const Publication& publication) {
  Record& record = current();
  const Bytes size = divide_up<Bytes>(publication.bytes, line_pair) * line_pair;
  if (own_ != nullptr && size * depth_for(size) > ring_.size && !grow_ring(size)) return nullptr;
  if (own_ == nullptr || size > ring_.size) {
    if (own_ != nullptr)
      messenger_.report_detour("large on-node pieces", "coll_tutti_shared_memory is used up");
    record.location = Cell::as_messages;
    return record.private_outbox.reserve(std::max<Bytes>(size, 1));
  }

  const auto is_unread = [&](std::uint32_t from) {
    return std::none_of(records_.begin(), records_.end(), [&](Record& other) {
      return other.ring_bytes != 0 && other.location < from + size &&
             from < other.location + other.ring_bytes && !is_released(other);
    });
  };
  // Going back to the start early keeps few pages in use, and those warm.
  const bool wraps = ring_head_ + size > ring_.size ||
                     (ring_head_ >= std::max(2 * size, reuse_distance) && is_unread(ring_.offset));
  const std::uint32_t start = ring_.offset + (wraps ? 0 : ring_head_);
  if (!is_unread(start)) return nullptr;
  record.location = start;
  record.ring_bytes = static_cast<std::uint32_t>(size);
  ring_head_ = start - ring_.offset + record.ring_bytes;
  return arena_->segment().data() + start;
}

/// Readers still have the ring's lines in their caches. Taking them back now, while this rank waits anyway,
/// spares the next call a transfer between cores. Beyond a few lines that would delay this call's own reads.
void Channel::claim_next_room(Bytes size) {
  const std::byte* const next =
      arena_->segment().data() + ring_.offset + (ring_head_ + size <= ring_.size ? ring_head_ : 0);
  for (Bytes line = 0; line < std::min(size, most_claimed); line += 64) prefetch_to_write(next + line);
}

Extent Channel::give_up_idle_ring() {
  if (busy_.exchange(true, std::memory_order_acquire)) return {};
  const bool is_unread = std::all_of(records_.begin(), records_.end(), [this](Record& record) {
    return record.ring_bytes == 0 || is_released(record);
  });
  const Extent ring = is_unread ? std::exchange(ring_, {}) : Extent{};
  leave();
  return ring;
}

void Channel::send_piece(Record& record, const Piece& piece, int reader) {
  const std::byte* const data = piece.lent ? displaced(bases_[index_of(piece.source_buffer)], piece.source)
                                           : bases_[index_of(Buffer::outbox)] + piece.position;
  record.sends.push_back(messenger_.send(data, piece.bytes, neighbours_.ranks[reader], tag_));
  has_sends_ = true;
}

void Channel::finish_outbox(const Publication& publication, const Bases& bases) {
  Record& record = current();
  bases_ = bases;
  lending_phase_ = phase_;
  if (record.location == Cell::as_messages) {
    for (const Piece& piece : publication.pieces) {
      for (const int reader : piece.readers) send_piece(record, piece, reader);
    }
    return;
  }
  std::byte* const outbox = bases[index_of(Buffer::outbox)];
  for (const Piece& piece : publication.pieces) {
    if (piece.lent) {
      const auto address = static_cast<std::uint64_t>(
          distance_between(nullptr, displaced(bases[index_of(piece.source_buffer)], piece.source)));
      std::memcpy(outbox + piece.position, &address, sizeof address);
    }
    if (publication.pieces.size() == 1) break;
    for (const int reader : piece.readers) {
      reinterpret_cast<DirectoryEntry*>(outbox)[reader] = {static_cast<std::uint32_t>(piece.position),
                                                           static_cast<std::uint32_t>(piece.bytes)};
    }
  }
  if (publication.lends) lending_ = &publication;
  served_.clear();
}

void Channel::serve_refusals() {
  for (const Piece& piece : lending_->pieces) {
    for (const int reader : piece.readers) {
      if (peers_[reader].lines->refused.load(std::memory_order_relaxed) !=
              refusal(lending_phase_, neighbours_.index) ||
          std::find(served_.begin(), served_.end(), reader) != served_.end()) {
        continue;
      }
      served_.push_back(reader);
      send_piece(records_[lending_phase_ % cells_per_track], piece, reader);
    }
  }
}

bool Channel::reclaim(int& error) {
  if (lending_ != nullptr && !is_released(records_[lending_phase_ % cells_per_track])) return false;
  lending_ = nullptr;
  return flush(error);
}

bool Channel::receive(int writer, std::byte* target, Bytes size, int& error) {
  if (!is_receiving_) receiving_ = messenger_.receive(target, size, neighbours_.ranks[writer], tag_);
  is_receiving_ = !messenger_.test(receiving_, error);
  return !is_receiving_;
}

bool Channel::await_message(const Step& step, Arrival& arrival, int& error) {
  std::byte* const inbox = private_inboxes_[step.target_buffer == Buffer::inbox ? 0 : 1].reserve(step.bytes);
  arrival = {inbox, static_cast<std::uint32_t>(step.bytes)};
  return receive(step.peer, inbox, step.bytes, error);
}

bool Channel::pull(const Step& step, std::byte* target, std::uint32_t& sent, int& error) {
  sent = static_cast<std::uint32_t>(step.bytes);
  if (own_ != nullptr && !is_receiving_) {
    const Cell& cell = cell_of(*peers_[step.peer].lines);
    if (cell.phase.load(std::memory_order_acquire) != phase_) return false;
    if (Arrival arrival{}; locate(step.peer, cell, arrival)) {
      std::uint64_t address = 0;
      std::memcpy(&address, arrival.data, sizeof address);
      const Bytes size = step.bytes - (arrival.bytes < sent ? sent - arrival.bytes : 0);
      sent = arrival.bytes;
      const int failure = peers_[step.peer].segment->read_owner(address, target, size);
      if (failure == 0) return true;
      messenger_.report_detour("single-copy pieces",
                               "process_vm_readv: " + std::generic_category().message(failure));
      own_->refused.store(refusal(phase_, step.peer), std::memory_order_relaxed);
    }
  }
  return receive(step.peer, target, step.bytes, error);
}

}  // namespace tutti::engine
