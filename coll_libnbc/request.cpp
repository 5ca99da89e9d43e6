#include "coll_libnbc/request.hpp"

namespace tutti::nonblocking {

Request::Request() : handle_(tutti_host_new_request(this)) {
  if (handle_ == nullptr) throw std::bad_alloc();
}

Request::~Request() { tutti_host_delete_request(handle_); }

void Request::note_objects(engine::Communicator& communicator, const tutti_arguments& arguments) {
  communicator_ = &communicator;
  op_ = arguments.op;
  types_.clear();
  operation.buffers().for_each_type([this](const engine::Datatype& type) {
    if (!type.is_predefined) types_.push_back(type.handle);
  });

  // Open MPI reads the type arrays again at completion, but its Fortran binding has freed them by then.
  const auto keep = [&](std::vector<MPI_Datatype>& copy, const tutti_side& side) {
    copy.clear();
    if (side.types != nullptr && side.buffer != MPI_IN_PLACE)
      copy.assign(side.types, side.types + communicator.size());
  };
  keep(send_types_, arguments.send);
  keep(receive_types_, arguments.receive);
}

MPI_Request Request::hand_out(bool is_persistent) noexcept {
  for_each_object(tutti_host_retain);
  tutti_host_prepare_request(handle_, communicator_->comm(), is_persistent);
  return handle_;
}

void Request::complete(int error) {
  tutti_host_complete_request(handle_, error, send_types_.empty() ? nullptr : send_types_.data(),
                              receive_types_.empty() ? nullptr : receive_types_.data());
}

void Request::let_go() {
  // Messages of an abandoned operation may still arrive, in its stream's memory and with its tags.
  if (own_stream && !operation.is_abandoned()) {
    communicator_->persistent_tags().give_back(own_stream->first_tag());
    own_stream.reset();
  }
  for_each_object(tutti_host_release);
}

}  // namespace tutti::nonblocking
