// Runs the studies for one sequence of calls that all ranks make in the same order: a communicator's blocking
// calls, its nonblocking ones, or the starts of one persistent request. It needs the engine's lock.
#pragma once

#include "engine/errand.hpp"
#include "engine/lessons.hpp"

namespace tutti::engine {

/// A call, as the learner sees it.
struct Pupil {
  Operation* call = nullptr;
  const Selector* selector = nullptr;
  Tags tags{};  ///< for a meeting
  /// For a call that does not block and had to queue.
  void (*on_admission)(Operation& call) = nullptr;
  int error = MPI_SUCCESS;  ///< of a meeting

  std::size_t study = 0;
  std::uint64_t ticket = 0;
  Clock::time_point started{};
  Pupil* next = nullptr;
};

class Learner {
 public:
  Learner(Lessons& lessons, bool may_inherit) : lessons_(lessons), may_inherit_(may_inherit) {}
  Learner(const Learner&) = delete;
  Learner& operator=(const Learner&) = delete;

  /// Then it must also see the calls that have no candidates.
  bool is_owed_a_meeting() const { return is_owed_a_meeting_; }
  /// Gives a blocking call its algorithm, after any meetings that are due.
  void admit_blocking(Pupil& pupil);
  /// The same for other calls. False if it has to queue for a meeting.
  bool admit(Pupil& pupil);
  /// When the call has ended.
  void dismiss(Pupil& pupil);
  /// The meeting in progress, or null.
  Operation* meeting() const { return meeting_ && !meeting_->has_ended() ? meeting_.get() : nullptr; }

 private:
  struct Meeting final : Errand {
    Meeting(Engine& engine, Learner& owner) : Errand(engine), learner(owner) {}
    void on_end() override { learner.admit_the_queue(); }

    Learner& learner;
    List<double> figures;
    std::optional<std::size_t> study;  ///< until it has been told the outcome
  };

  bool try_to_admit(Pupil& pupil) noexcept;
  std::optional<std::size_t> due_study(const Pupil& pupil) const;
  void begin_meeting(const Pupil& pupil, std::size_t study);
  void end_meeting();
  void admit_the_queue();

  Lessons& lessons_;
  bool may_inherit_;
  bool is_owed_a_meeting_ = false;
  int error_ = MPI_SUCCESS;  ///< after a failed meeting, ranks may differ in their choices
  List<Study> studies_;      ///< in the order of their first calls
  std::unique_ptr<Meeting> meeting_;
  Chain<Pupil> queue_;
};

}  // namespace tutti::engine
