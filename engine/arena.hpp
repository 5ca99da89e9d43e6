// One process's shared memory. Only its owner writes to it, and it holds offsets, never pointers.
//
// It is a System V segment that is marked for removal as soon as it exists, so it goes with its last user,
// even after kill -9, and it does not depend on /dev/shm. Only its owner's user can attach it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "engine/board.hpp"

namespace tutti::engine {

/// x86 prefetches cache lines in pairs, and some Arm lines are this long.
inline constexpr std::size_t line_pair = 128;

/// Announces a message, or a fragment of one. A tiny one travels here too, so that one cache miss brings
/// both.
struct Envelope {
  enum class Kind : std::uint8_t {
    inside,       ///< in `payload`
    in_chunk,     ///< at `far.place` in the writer's arena
    lent,         ///< at `far.place` in the writer's own memory, whole; it waits for one of the next two
    fetched,      ///< the answer to a lent message
    refused,      ///< likewise; the kernel let its receiver fetch only `far.size` bytes
    by_open_mpi,  ///< the rest of the message comes that way
  };
  struct Far {
    Bytes size;
    Offset place;
    std::uint64_t loan;  ///< names a lent message to its sender
  };

  std::uint64_t key;    ///< what a receive must match
  Signature signature;  ///< and must then agree with
  std::uint32_t stamp;  ///< its number in the queue, from 1; written last
  Kind kind;
  bool is_last;  ///< of its message
  std::uint8_t size_inside;
  std::uint8_t next_page;  ///< in the last envelope of a page
  union {
    std::array<std::byte, line_pair - 24> payload;
    Far far;
  };
};

/// What a process tells one peer, apart from its queue of envelopes.
struct Port {
  enum class State : std::uint8_t { undecided, attached, unattached };

  /// So many of the peer's envelopes have been read.
  alignas(line_pair) std::atomic<std::uint64_t> taken;
  /// The chunks of so many are no longer needed.
  std::atomic<std::uint64_t> released;
  /// The queue to the peer has long been full. This line rarely changes, so looking at it is cheap.
  alignas(line_pair) std::atomic<bool> is_stuck;
  std::atomic<State> state;  ///< whether this process could attach the peer's arena
};

struct ArenaName {
  std::uint64_t secret = 0;
  std::int32_t id = -1;
};

class Arena {
 public:
  /// After this header come the board, a port for each process of the node, a queue for each, and the chunks.
  struct alignas(line_pair) Header {
    /// Random. Ids of segments and processes may mean something else in a peer's namespaces, so peers check
    /// it.
    std::uint64_t secret;
    Offset own_address;  ///< of this header, in the owner's address space
    std::int32_t process;
    std::uint32_t peers;
    std::uint32_t pages;  ///< of each queue
    std::uint32_t envelopes_per_page;
    std::uint32_t chunks;
    std::uint32_t chunk_size;
    Offset first_chunk;
  };

  static constexpr Bytes ports_start = round_up(sizeof(Header) + sizeof(Board), line_pair);
  static constexpr Bytes least_size = Bytes{64} << 10;
  static constexpr Bytes most_size = Bytes{1} << 30;
  static constexpr std::uint32_t most_pages = 32;

  /// Every rank maps the arenas of all ranks of its node. This is `wanted`, or less where those together
  /// would take too much of its address space.
  static Bytes affordable_size(Bytes wanted, std::uint32_t ranks_on_node);

  /// Both throw std::runtime_error.
  Arena(Bytes size, std::uint32_t ranks_on_node);
  explicit Arena(const ArenaName& peer);
  ~Arena();
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  const ArenaName& name() const { return name_; }
  std::byte* data() const { return data_; }
  const Header& header() const { return *reinterpret_cast<const Header*>(data_); }
  Board& board() const { return *reinterpret_cast<Board*>(data_ + sizeof(Header)); }
  Port* port(std::size_t peer) const { return reinterpret_cast<Port*>(data_ + ports_start) + peer; }
  Envelope* queue(std::size_t peer) const {
    return reinterpret_cast<Envelope*>(port(header().peers)) +
           peer * header().pages * header().envelopes_per_page;
  }
  /// Copies from the owner's private memory. Returns 0 or an errno value.
  int read_owner(Offset address, std::byte* target, Bytes size);

 private:
  ArenaName name_;
  std::byte* data_ = nullptr;
  std::atomic<bool> knows_owner_ = false;
};

static_assert(sizeof(Envelope) == line_pair && std::atomic<std::uint64_t>::is_always_lock_free);

}  // namespace tutti::engine
