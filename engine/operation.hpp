// One collective call, from its arguments to its end. All three modes run this.
#pragma once

#include <array>
#include <memory>

#include "engine/buffers.hpp"
#include "engine/communicator.hpp"
#include "engine/reducer.hpp"
#include "engine/tally.hpp"
#include "engine/track.hpp"

namespace tutti::engine {

class Engine;

/// All but the accessors need the engine's lock.
class Operation {
 public:
  enum class Need : std::uint8_t { nothing, stock, running };

  explicit Operation(Engine& engine) : engine_(engine) {}
  virtual ~Operation() = default;
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;

  /// Describes the call and decides on its algorithm.
  Need prepare(Communicator& communicator, const Selector& selector, const tutti_arguments& arguments,
               Mode mode);
  /// Runs it as far as it goes, with the run of tags that starts at `tag`. If it has not ended by then, the
  /// engine runs the rest and calls `on_end`. A persistent call starts many times. The tally may be null.
  void start(int tag, Tally* tally) noexcept;
  bool has_ended() const { return has_ended_; }
  /// An MPI error code.
  int error() const { return error_; }
  /// It failed with messages in flight, which may still arrive with its tags.
  bool is_abandoned() const { return is_abandoned_; }

  Engine& engine() const { return engine_; }
  Communicator& communicator() const { return *communicator_; }
  const Call& call() const { return buffers_.call(); }
  const Query& query() const { return query_; }
  const Decision& decision() const { return decision_; }
  /// Null unless the algorithm has turned to another.
  const Substitution* substitution() const {
    return substitution_.algorithm.empty() ? nullptr : &substitution_;
  }
  Buffers& buffers() { return buffers_; }

  // For its tracks.
  const Schedule& schedule() const { return schedule_; }
  Patience& patience() { return patience_; }
  void copy(const Copy& step);
  void reduce(const Reduce& step);
  /// One of its messages is complete.
  void wake();
  void note_error(int code) { error_ = code; }
  void note(const Substitution& substitution) {
    if (!is_announcing_) substitution_ = substitution;
  }
  /// The rank's first receive had that much room, and less came. Says whether that tells the call's true
  /// size.
  bool shrink(Bytes arrived, Bytes room);
  void count(int rank, Bytes bytes) {
    if (tally_ != nullptr) [[unlikely]]
      add_to_tally(rank, bytes);
  }
  Clock::duration* time_for(Clock::duration WorkTimes::* work) const {
    return tally_ != nullptr && tally_->is_timed ? &(tally_->work.*work) : nullptr;
  }

 private:
  friend Engine;

  virtual void on_end() {}
  void advance() noexcept;
  void begin_tracks();
  bool advance_tracks();
  void end_announcement();
  void fail() noexcept;
  void add_to_tally(int rank, Bytes bytes);
  void reduce_among_holes(const Reduce& step);

  Engine& engine_;
  Communicator* communicator_ = nullptr;
  Buffers buffers_;
  Reducer reducer_;
  Query query_;
  Decision decision_;
  Schedule schedule_;
  Bytes room_ = 0;  ///< the call's bytes as the user gave them
  int tag_ = 0;
  Patience patience_;
  int error_ = 0;
  bool has_ended_ = true;
  bool is_awake_ = false;  ///< it is running, or on the engine's list to run
  bool has_news_ = false;
  bool is_abandoned_ = false;
  bool is_announcing_ = false;
  Bytes announced_ = 0;
  std::array<std::unique_ptr<Track>, max_window> tracks_;
  Loan diverted_output_;
  Tally* tally_ = nullptr;
  Substitution substitution_;
  Operation* next_awake_ = nullptr;
};

}  // namespace tutti::engine
