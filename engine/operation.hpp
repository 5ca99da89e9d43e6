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

struct Fault {
  int code = MPI_SUCCESS;
  int rank = -1;         ///< whose message it concerns, if that is known
  Signature stranger{};  ///< of the message that came in its place, if one did
};

/// A watcher's notes on an operation that has long been waiting.
struct Vigil {
  Clock::time_point since;  ///< zero until then
  Clock::time_point next_look;
  Clock::time_point next_question;
  Clock::time_point suspicious_since;
  std::uint64_t first_question = 0;
  bool is_reported = false;
};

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
  /// Counts it among the communicator's calls. A persistent call is entered at each start, with a position.
  void enter(std::uint32_t position = 0) {
    entry_.signature = entry_.signature.at(position);
    communicator_->enter(entry_);
    // Where the ranks of a neighbourhood call stand among other calls is their own business.
    signature_ = is_neighbourhood(query_.collective) ? entry_.signature.at(0) : entry_.signature;
  }
  /// Before a start.
  void switch_to(const Decision& candidate) {
    decision_ = {candidate.whole, candidate.intra, candidate.inter, decision_.candidates};
  }
  /// Runs it as far as it goes. If it has not ended by then, the engine runs the rest and calls `on_end`. A
  /// persistent call starts many times. The tally may be null.
  void start(const Tags& tags, Tally* tally) noexcept;
  bool has_ended() const { return has_ended_; }
  /// An MPI error code.
  int error() const { return fault_.code; }
  const Fault& fault() const { return fault_; }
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
  /// For an errand, that of the program's call.
  const Entry& entry() const { return entry_; }
  std::vector<Awaited> awaited() const;
  Vigil vigil;

  // For its tracks.
  const Schedule& schedule() const { return schedule_; }
  Patience& patience() { return patience_; }
  void copy(const Copy& step);
  void reduce(const Reduce& step);
  /// One of its messages is complete.
  void wake();
  /// It goes on unless the message was another call's.
  void note(const Fault& fault);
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

 protected:
  /// Makes it an errand for that call.
  void act_for(const Entry& entry) {
    entry_ = entry;
    signature_ = Signature(query_.collective);
  }
  void fail(int code) noexcept;

 private:
  friend Engine;

  virtual void on_end() {}
  void advance() noexcept;
  void begin_tracks();
  bool advance_tracks();
  void end_announcement();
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
  Entry entry_;
  Signature signature_;  ///< of its messages
  Tags tags_{};
  Patience patience_;
  Fault fault_;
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
