// One collective call, from its arguments to its end. All three modes run this.
#pragma once

#include <array>
#include <memory>

#include "engine/communicator.hpp"
#include "engine/reducer.hpp"
#include "engine/user_buffers.hpp"

namespace tutti::engine {

class Operation {
 public:
  enum class Need : std::uint8_t { nothing, stock, running };

  Need prepare(Communicator& communicator, const tutti_arguments& arguments, Mode mode);
  const Schedule& schedule() const { return *prepared_->schedule; }
  const UserBuffers& buffers() const { return buffers_; }

  /// Queues the call on its tracks. A persistent one starts many times.
  void start(Placement placement);
  /// Lets `advance` look this often for a peer's flag before it gives up.
  void spin_for(unsigned polls) { runners_[0].executor.context().polls = window_ == 1 ? polls : 0; }
  /// Does what can be done without waiting, and says whether the call has ended. It does not throw.
  bool advance() noexcept;
  /// An MPI error code.
  int error() const { return error_; }
  /// It failed with messages in flight, so its memory must never be reused or freed.
  bool is_abandoned() const { return is_abandoned_; }

  /// Whether any step has run since this was last asked.
  bool take_has_moved() { return std::exchange(has_moved_, false); }
  bool waits_for_messages() const;

  /// For a profile: the caller says how long the call was inside Tutti, and how long it took in all.
  void record(std::chrono::nanoseconds inside, std::chrono::nanoseconds in_flight);

  Bytes memory_bytes();
  void free_memory();

 private:
  enum class Stage : std::uint8_t { queued, running, flushing, done };
  /// Runs every `window`-th segment.
  struct Runner {
    Executor executor;
    Track* track = nullptr;
    std::uint64_t ticket = 0;
    std::uint64_t segment = 0;
    std::uint64_t first_phase = 0;
    Stage stage = Stage::done;
    Plan spare;
  };

  Need prepare_unrecognised(const tutti_arguments& arguments, Mode mode, RecentCalls::Entry& recent);
  /// The same call usually comes again, and then needs no atomic reference counting.
  void hold(const std::shared_ptr<PreparedCall>& prepared) {
    if (prepared != prepared_) prepared_ = prepared;
  }
  bool advance(Runner& runner);
  bool take_turn(Runner& runner);
  void start_segment(Runner& runner);
  bool start_next_segment(Runner& runner);
  void note_error(int code);

  Communicator* communicator_ = nullptr;
  std::shared_ptr<PreparedCall> prepared_;
  std::shared_ptr<PreparedCall> resolved_;
  PreparedCall* running_ = nullptr;
  Stream* stream_ = nullptr;
  int window_ = 0;

  /// One plan on the buffers as they are: no segments, counts or staging.
  bool is_simple_ = false;
  int error_ = 0;
  bool has_moved_ = false;
  bool is_abandoned_ = false;
  UserBuffers buffers_;
  Reducer reducer_;
  std::array<Runner, max_window> runners_;
  std::vector<std::uint32_t> counts_;

  WorkTimes work_times_;
  WorkTimes* timed_ = nullptr;
};

}  // namespace tutti::engine
