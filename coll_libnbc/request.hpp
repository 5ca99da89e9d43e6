// An operation behind an MPI_Request. It keeps alive what the user may free before it ends.
#pragma once

#include <optional>
#include <vector>

#include "engine/learner.hpp"
#include "observe/comparison.hpp"
#include "observe/observer.hpp"

namespace tutti {

class NonblockingPath;

class Request final : public engine::Operation {
 public:
  explicit Request(NonblockingPath& path);
  [[gnu::noinline]] ~Request() override;

  /// Finds what the prepared operation needs kept alive. It can fail, so it comes before the start.
  void note_objects(const tutti_arguments& arguments);
  /// Returns the handle for the user.
  MPI_Request hand_out(bool is_persistent) noexcept;
  void complete(int error);
  /// Undoes `hand_out`. It may destroy the communicator.
  void let_go();

  /// The operation that has to end next for this one to get on, or null.
  engine::Operation* hold_up();
  /// An MPI error code.
  int result() const { return pupil.error != MPI_SUCCESS ? pupil.error : error(); }
  MPI_Request handle() const { return handle_; }
  NonblockingPath& path() const { return path_; }

  observe::Observer* observer = nullptr;
  /// A persistent request that moves no data has none.
  std::optional<engine::Tags> tags;
  std::uint32_t starts = 0;  ///< of a persistent one

  // It is in a list while it is in flight, oldest first.
  std::uint64_t number = 0;
  Request* previous = nullptr;
  Request* next = nullptr;
  Request* heir = nullptr;  ///< has the same tags, and starts when this one ends
  int obstacles = 0;        ///< to its start: an earlier holder of its tags, and the learner's queue

  engine::Pupil pupil;
  engine::Learner* learner = nullptr;  ///< null unless there are candidates
  std::unique_ptr<engine::Learner> own_learner;
  std::unique_ptr<observe::Comparison> comparison;

  // For a profile.
  std::shared_ptr<observe::Reading> reading;
  const observe::Caller* caller = nullptr;

 private:
  void on_end() override;
  template <class Visit>
  void for_each_object(Visit visit) const {
    for (MPI_Datatype type : types_) visit(type);
    if (op_ != nullptr) visit(op_);
    visit(communicator().comm());
  }

  NonblockingPath& path_;
  MPI_Request handle_;
  MPI_Op op_ = nullptr;
  std::vector<MPI_Datatype> types_;
  std::vector<MPI_Datatype> send_types_;
  std::vector<MPI_Datatype> receive_types_;
};

}  // namespace tutti
