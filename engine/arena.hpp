// This process's shared memory. The first quarter holds slices; the rest is lent out as rings and mailboxes.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "engine/segment.hpp"
#include "engine/support.hpp"

namespace tutti::engine {

/// Bytes of the arena.
struct Extent {
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
};

class Arena {
 public:
  /// Something that keeps a ring between calls, and can give it back when it is idle.
  class Borrower {
   protected:
    class Holding {
     public:
      explicit Holding(Borrower& borrower) : borrower_(borrower) { borrower.hold_ring(); }
      ~Holding() { borrower_.let_go_of_ring(); }
      Holding(const Holding&) = delete;
      Holding& operator=(const Holding&) = delete;

     private:
      Borrower& borrower_;
    };

    ~Borrower() = default;
    /// Bracket any use of the ring, so that another thread does not take it away meanwhile.
    void hold_ring() {
      while (threads_enabled && is_held_.exchange(true, std::memory_order_acquire)) {
      }
      is_held_.store(true, std::memory_order_relaxed);
    }
    void let_go_of_ring() { is_held_.store(false, std::memory_order_release); }

   private:
    friend Arena;
    /// Called from any thread, with the arena locked and the ring held.
    virtual Extent give_up_idle_ring() = 0;

    std::atomic<bool> is_held_ = false;
  };

  /// A slice that its owner has let go of. Peers may still be reading it, and its rings.
  struct Retired {
    struct Loans {
      Extent ring;
      Extent mailboxes;
    };

    Slice* slice;
    std::array<Loans, max_window> tracks{};
    Extent parcels{};
    /// Each peer's generation counter, with its value while that peer holds on.
    std::vector<std::pair<const std::atomic<std::uint64_t>*, std::uint64_t>> holders{};
  };

  static constexpr Bytes least_size = Bytes{64} << 10;
  static constexpr Bytes most_size = Bytes{1} << 30;

  /// Every rank maps the arenas of all ranks of its node. This is `wanted`, or less where those together
  /// would take too much of its address space.
  static Bytes affordable_size(Bytes wanted, std::uint32_t ranks_on_node);

  explicit Arena(Bytes size);

  const Segment& segment() const { return segment_; }
  /// A ring this large leaves room for a full window of tracks, and for other communicators.
  Bytes fair_ring_size() const { return ring_space_ / 6; }

  /// Zeroed apart from its generation, or null.
  Slice* take_slice();
  void retire(Retired retired);

  /// Swaps the borrower's ring, which nobody may be reading, for one of `size` bytes. It is empty if there is
  /// no room.
  Extent exchange_ring(Borrower& borrower, Extent old, Bytes size);
  void forget(Borrower& borrower);

  /// `count` empty mailboxes, or nothing. They cannot be taken back, so they get at most a quarter of the
  /// rings' space.
  Extent take_mailboxes(std::size_t count);

 private:
  void collect_retired();
  void free_ring(Extent ring);
  std::optional<Extent> find_ring(Bytes size);
  std::optional<Extent> make_room(Bytes size);

  Segment segment_;
  std::mutex mutex_;
  Bytes ring_space_;
  Bytes mailbox_bytes_ = 0;
  Bytes next_slice_ = sizeof(ArenaHeader);
  Bytes slices_end_;
  std::vector<Slice*> free_slices_;
  std::vector<Retired> retired_;
  std::map<std::uint32_t, std::uint32_t> free_sizes_by_offset_;
  std::vector<Borrower*> borrowers_;
};

}  // namespace tutti::engine
