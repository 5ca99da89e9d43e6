// An operation behind an MPI_Request. It keeps alive what the user may free before it ends.
#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include "engine/operation.hpp"

namespace tutti::nonblocking {

class Request {
 public:
  Request();
  ~Request();
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;

  /// Finds what the prepared operation needs kept alive. It can fail, so it comes before the start.
  void note_objects(engine::Communicator& communicator, const tutti_arguments& arguments);
  /// Returns the handle for the user.
  MPI_Request hand_out(bool is_persistent) noexcept;
  void complete(int error);
  /// Undoes `hand_out`. It may destroy the communicator.
  void let_go();

  engine::Operation operation;
  /// Of a persistent request that moves data.
  std::unique_ptr<engine::Stream> own_stream;
  std::chrono::steady_clock::time_point started;
  std::chrono::nanoseconds time_inside{};

 private:
  template <class Visit>
  void for_each_object(Visit visit) const {
    for (MPI_Datatype type : types_) visit(type);
    if (op_ != nullptr) visit(op_);
    visit(communicator_->comm());
  }

  MPI_Request handle_;
  engine::Communicator* communicator_ = nullptr;
  MPI_Op op_ = nullptr;
  std::vector<MPI_Datatype> types_;
  std::vector<MPI_Datatype> send_types_;
  std::vector<MPI_Datatype> receive_types_;
};

}  // namespace tutti::nonblocking
