// An operation behind an MPI_Request. It keeps alive what the user may free before it ends.
#pragma once

#include <optional>
#include <vector>

#include "engine/operation.hpp"
#include "observe/observer.hpp"

namespace tutti {

class NonblockingPath;

class Request final : public engine::Operation {
 public:
  explicit Request(NonblockingPath& path);
  ~Request() override;

  /// Finds what the prepared operation needs kept alive. It can fail, so it comes before the start.
  void note_objects(const tutti_arguments& arguments);
  /// Returns the handle for the user.
  MPI_Request hand_out(bool is_persistent) noexcept;
  void complete(int error);
  /// Undoes `hand_out`. It may destroy the communicator.
  void let_go();

  observe::Observer* observer = nullptr;
  /// The first of its run. A persistent request that moves no data has none.
  std::optional<int> tag;

  // A nonblocking call is in a list while it is in flight, oldest first.
  std::uint64_t number = 0;
  Request* previous = nullptr;
  Request* next = nullptr;
  Request* heir = nullptr;  ///< has the same tags, and starts when this one ends

  // For a profile.
  observe::Reading reading;
  engine::Clock::time_point started;
  engine::Clock::duration time_inside{};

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
