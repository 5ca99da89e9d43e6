// Runs the operations of all communicators of this process. An operation runs only when one of its messages
// has ended, so those that wait cost nothing.
#pragma once

#include <mutex>

#include "engine/operation.hpp"
#include "engine/transport.hpp"

namespace tutti::engine {

/// Looks after the calls that fail or wait for long. It is called with the engine's lock.
class Watcher {
 public:
  /// Now and then, while the process is in MPI.
  virtual void keep_house(Activity activity) noexcept = 0;
  /// Again and again, for an operation that has not ended.
  virtual void watch(Operation& operation) noexcept = 0;
  /// For one that has ended with an error.
  virtual void explain(const Operation& operation) noexcept = 0;

 protected:
  ~Watcher() = default;
};

class Engine {
 public:
  /// On a crowded node, which has more ranks than cores, waiting must yield. The rest is for the transport.
  template <class... Arguments>
  explicit Engine(bool is_crowded, Arguments&&... arguments)
      : transport_(std::forward<Arguments>(arguments)...), is_crowded_(is_crowded) {
    // Whether a call needs this much depends on timing, so it is there from the start.
    Recycler::take_back(Recycler::lend(Buffers::longest_kept));
  }

  /// Guards the engine, its operations and the recycler. It is recursive because sending can turn Open MPI's
  /// progress loop, which can start a call.
  std::recursive_mutex mutex;
  /// It must be set before the first call.
  Watcher* watcher = nullptr;

  /// A call that has just started looks for an envelope so often before it posts a receive, which costs about
  /// as much as a dozen looks. A blocking call has nothing better to do, for as long as `wait` would do no
  /// more.
  Patience patience_in_place(Mode mode) const {
    if (is_crowded()) return {mode == Mode::blocking ? yields_per_glance : 0, true};
    return {mode == Mode::blocking ? polls_per_turn * turns_without_progress
            : transport_.is_idle() ? 12
                                   : 0,
            false};
  }

  Transport& transport() { return transport_; }
  Board& board() { return transport_.arena() != nullptr ? transport_.arena()->board() : unshared_board_; }
  bool is_crowded() const { return is_crowded_ || tutti_host_yields_when_idle(); }

  /// Until the operation has ended. The caller holds the lock, once, and other threads get it meanwhile.
  void wait(Operation& operation);
  /// Ends an operation that waits in vain.
  void give_up(Operation& operation, const Fault& fault);
  /// Lets the watcher keep house if it is time for that, and says so.
  bool keep_house();
  /// For Open MPI's progress loop, with the lock held. Says whether anything has moved.
  bool progress();
  /// Whether `progress` is worth its cost. Any thread may ask, without the lock.
  bool is_due() {
    const unsigned turn = turns_.load(std::memory_order_relaxed);
    turns_.store(turn + 1, std::memory_order_relaxed);
    return turn % turns_per_relief == 0 || has_work_.load(std::memory_order_relaxed);
  }

 private:
  friend Operation;
  /// A turn is about a microsecond of watching the links, or one yield.
  static constexpr unsigned polls_per_turn = 16;
  /// Open MPI's progress loop takes as long as an envelope takes to cross between cores, or far longer with
  /// TCP. So a short wait does without it, and a longer one keeps the process's other traffic moving.
  static constexpr unsigned turns_without_progress = 4;
  /// On a shared core, the time that it takes is lost to the ranks that have work.
  static constexpr unsigned yields_without_progress = 32;
  /// But a glance at Open MPI's shared memory is cheap, and tells whether the program has other traffic.
  static constexpr unsigned yields_per_glance = 4;
  /// The core may be shared after all. But a late rank's message must seldom find this one in the kernel.
  static constexpr unsigned turns_per_yield = 256;
  /// A program's own messages must not pay for Tutti, so an idle engine seldom looks for a stuck peer.
  static constexpr unsigned turns_per_relief = 32;

  /// After so many, reading the clock costs nothing that matters.
  static constexpr unsigned turns_before_a_long_wait = 512;

  /// A piece may take a turn for its header and another for its bytes.
  static constexpr int turns_after_a_piece = 3;

  void start(Operation& operation);
  void run_soon(Operation& operation) { awake_.push(operation); }
  bool poll(bool relieves);
  void run_awake();
  void wait_long(Operation& operation);

  Recycler recycler_;
  Transport transport_;
  Chain<Operation, &Operation::next_awake_> awake_;
  bool is_crowded_;
  bool is_running_ = false;  ///< further up this thread's stack
  int waiting_ = 0;          ///< threads in `wait`
  std::uint64_t moves_ = 0;  ///< polls that found something
  std::int64_t next_housekeeping_ = 0;
  std::atomic<bool> has_work_ = false;
  std::atomic<unsigned> turns_ = 0;
  Board unshared_board_;
};

}  // namespace tutti::engine
