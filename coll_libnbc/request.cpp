#include "coll_libnbc/request.hpp"

#include "coll_libnbc/nonblocking.hpp"

namespace tutti {

Request::Request(NonblockingPath& path)
    : Operation(path.engine()), path_(path), handle_(tutti_host_new_request(this)) {
  if (handle_ == nullptr) throw std::bad_alloc();
}

Request::~Request() { tutti_host_delete_request(handle_); }

void Request::note_objects(const tutti_arguments& arguments) {
  op_ = arguments.op;
  types_.clear();
  buffers().for_each_type([this](const engine::Datatype& type) {
    if (!type.is_predefined) types_.push_back(type.handle);
  });

  // Open MPI reads the type arrays again at completion, but its Fortran binding has freed them by then.
  const auto keep = [&](std::vector<MPI_Datatype>& copy, const tutti_side& side, std::size_t blocks) {
    copy.clear();
    if (side.types != nullptr && side.buffer != MPI_IN_PLACE) copy.assign(side.types, side.types + blocks);
  };
  keep(send_types_, arguments.send, call().inputs.size());
  keep(receive_types_, arguments.receive, call().outputs.size());
}

MPI_Request Request::hand_out(bool is_persistent) noexcept {
  for_each_object(tutti_host_retain);
  tutti_host_prepare_request(handle_, communicator().comm(), is_persistent);
  return handle_;
}

void Request::on_end() { path_.finish(*this); }

engine::Operation* Request::hold_up() {
  if (!has_ended()) return this;
  if (comparison && !comparison->has_ended()) return comparison.get();
  return obstacles != 0 && learner != nullptr ? learner->meeting() : nullptr;
}

void Request::complete(int error) {
  tutti_host_complete_request(handle_, error, send_types_.empty() ? nullptr : send_types_.data(),
                              receive_types_.empty() ? nullptr : receive_types_.data());
}

void Request::let_go() {
  // Messages of an abandoned operation may still arrive with its tags.
  if (call().mode == Mode::persistent && tags && !is_abandoned() && !is_neighbourhood(call().collective))
    communicator().persistent_tags().give_back(tags->first);
  for_each_object(tutti_host_release);
}

}  // namespace tutti
