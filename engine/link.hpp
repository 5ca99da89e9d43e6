// This process's connection with one other on its node: a queue of envelopes each way, in the writer's arena.
// All communicators share it.
//
// A queue is a chain of pages. The writer goes back to the lowest page that has been read, so that two stay
// warm, and uses more only to run ahead.
#pragma once

#include <algorithm>

#include "engine/arena.hpp"

namespace tutti::engine {

struct Transfer;

class Link {
 public:
  /// The indices are among the processes of the node.
  Link(const Arena& own, std::size_t own_index, std::shared_ptr<Arena> peer, std::size_t peer_index)
      : index(peer_index),
        arena(std::move(peer)),
        own_port_(own.port(peer_index)),
        peer_port_(arena->port(own_index)),
        outgoing_(own, peer_index),
        incoming_(*arena, own_index),
        pages_(own.header().pages) {}

  bool has_room() { return !outgoing_.is_at_end_of_page() || choose_next_page(); }
  /// Only if there is room.
  Envelope& next_envelope() const { return *outgoing_.next; }
  /// Hands that one over, once its key, kind and contents are filled in.
  void post() {
    outgoing_.next->next_page = next_page_;
    std::atomic_ref(outgoing_.next->stamp).store(outgoing_.stamp(), std::memory_order_release);
    outgoing_.advance(next_page_);
  }
  std::uint64_t posted() const { return outgoing_.count; }
  bool has_peer_caught_up() const { return peer_port_->taken.load(std::memory_order_relaxed) == posted(); }
  /// Whether the peer has finished with the chunks of so many envelopes.
  bool has_released(std::uint64_t count) {
    if (count > known_released_) known_released_ = peer_port_->released.load(std::memory_order_acquire);
    return count <= known_released_;
  }

  /// The peer's next envelope, or null.
  const Envelope* peek() const {
    const bool has_come =
        std::atomic_ref(incoming_.next->stamp).load(std::memory_order_acquire) == incoming_.stamp();
    return has_come ? incoming_.next : nullptr;
  }
  std::uint64_t taken() const { return incoming_.count; }
  /// Moves on from the envelope that `peek` gave.
  void take() {
    incoming_.advance(incoming_.next->next_page);
    // A writer that runs ahead has filled these too.
    __builtin_prefetch(incoming_.next);
    __builtin_prefetch(incoming_.next + 1);
    own_port_->taken.store(incoming_.count, std::memory_order_release);
    publish_released();
  }
  /// Keeps that envelope's chunk, until `release` with the number that `taken` gives now.
  void hold() { held_.push_back(incoming_.count); }
  void release(std::uint64_t number) {
    held_.erase(std::ranges::find(held_, number));
    publish_released();
  }

  Port::State peer_state() const { return peer_port_->state.load(std::memory_order_acquire); }
  bool is_peer_stuck() const { return peer_port_->is_stuck.load(std::memory_order_relaxed); }
  void say_stuck(bool is_stuck) { own_port_->is_stuck.store(is_stuck, std::memory_order_relaxed); }

  const std::size_t index;
  const std::shared_ptr<Arena> arena;

  // The transport's books.
  std::uint32_t awaited = 0;    ///< receives that are posted, and lent messages without an answer
  std::uint32_t set_aside = 0;  ///< envelopes that no receive has matched yet
  bool is_active = false;       ///< on the list of links to poll
  bool lends = true;            ///< until the kernel refuses
  Bytes expected_size = 0;      ///< of the latest receive
  Offset expected_place = 0;    ///< where the peer's next chunk payload is likely to start
  Clock::time_point full_since{};
  List<Transfer*> backlog;  ///< sends that wait for room, in order, from `backlog_start`
  std::size_t backlog_start = 0;
  List<std::pair<Envelope::Kind, Envelope::Far>> answers;  ///< to lent messages; these wait for room too

 private:
  struct Position {
    Position(const Arena& writer, std::size_t reader)
        : first(writer.queue(reader)), next(first), per_page(writer.header().envelopes_per_page) {}

    std::uint32_t stamp() const { return static_cast<std::uint32_t>(count + 1); }
    bool is_at_end_of_page() const { return ((count + 1) & (per_page - 1)) == 0; }
    void advance(std::uint8_t next_page) {
      next = is_at_end_of_page() ? first + next_page * per_page : next + 1;
      ++count;
    }

    Envelope* first;
    Envelope* next;
    std::uint64_t per_page;
    std::uint64_t count = 0;
  };

  [[gnu::noinline]] bool choose_next_page() {
    const std::uint64_t end = outgoing_.count + 1;
    page_ends_[(outgoing_.next - outgoing_.first) / outgoing_.per_page] = end;
    const std::uint64_t read = peer_port_->taken.load(std::memory_order_acquire);
    next_page_ = 0;
    while (next_page_ < pages_ && page_ends_[next_page_] > read) ++next_page_;
    if (next_page_ == pages_) return false;
    // Stamps wrap round, so a page that has long been idle might seem to hold new envelopes.
    for (std::uint64_t i = 0; end - page_ends_[next_page_] > 1U << 31 && i < outgoing_.per_page; ++i)
      outgoing_.first[next_page_ * outgoing_.per_page + i].stamp = static_cast<std::uint32_t>(end);
    return true;
  }
  void publish_released() {
    own_port_->released.store(held_.empty() ? incoming_.count : held_.front(), std::memory_order_release);
  }

  Port* own_port_;
  const Port* peer_port_;
  Position outgoing_;
  Position incoming_;
  std::uint32_t pages_;
  std::uint8_t next_page_ = 0;
  std::uint64_t known_released_ = 0;
  List<std::uint64_t> held_;
  /// For each page, how many envelopes had been posted when it was last filled.
  std::array<std::uint64_t, Arena::most_pages> page_ends_{};
};

}  // namespace tutti::engine
