#include "tests/mpi/call.hpp"

#include <algorithm>
#include <format>

#include "tests/mpi/modes.hpp"

namespace tutti::test {
namespace {

using enum Collective;

constexpr EnumSet gathers{allgather, allgatherv, gather, gatherv};
constexpr EnumSet scatters{scatter, scatterv};
constexpr EnumSet reduce_scatters{reduce_scatter, reduce_scatter_block};

/// Any access faults.
template <class T>
T* junk_pointer() {
  return reinterpret_cast<T*>(std::uintptr_t{0x40});
}

}  // namespace

struct Call::Arguments {
  void* buffer = junk_pointer<void>();
  int count = 54321;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  const int* counts = junk_pointer<int>();
  const int* displacements = junk_pointer<int>();
  const int* byte_displacements = junk_pointer<int>();
  const MPI_Datatype* types = junk_pointer<MPI_Datatype>();
};

std::string describe(const Case& wanted) {
  return std::format("{} {} units={} root={}{} {} form={} seed={}", name_of(wanted.collective),
                     name_of(wanted.mode), wanted.units, wanted.root, wanted.in_place ? " in_place" : "",
                     wanted.content->name, wanted.form ? form_names[index_of(*wanted.form)] : "mixed",
                     wanted.seed);
}

int rank_in(MPI_Comm comm) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

int size_of(MPI_Comm comm) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  return size;
}

Call::Call(const Case& wanted, MPI_Comm comm)
    : case_(wanted),
      comm_(comm),
      rank_(rank_in(comm)),
      ranks_(size_of(comm)),
      in_place_(wanted.in_place && wanted.collective != bcast &&
                (!is_rooted(wanted.collective) || rank_ == wanted.root)),
      data_seed_(wanted.seed) {
  // MPI may hand a user operation any run of elements, so an element must hold a whole triple.
  if (case_.content->has_user_operation() && case_.form == Form::plain) case_.form = Form::contiguous;
  list_blocks();
  make_buffers();
  if (is_reduction(case_.collective)) {
    const Operation operation = case_.content->operation;
    operation_ = case_.content->has_user_operation() ? create_user_operation(operation, case_.form.value())
                                                     : predefined_handle(operation);
  }
  if (case_.mode == Mode::persistent) issue();
}

Call::~Call() {
  if (request_ != MPI_REQUEST_NULL) MPI_Request_free(&request_);
  free_handles();
}

int Call::units_between(int from, int to) const {
  if (!is_irregular(case_.collective)) return case_.units;
  if (case_.in_place && is_alltoall(case_.collective) && from > to) std::swap(from, to);
  const std::array choices{0, 0, std::min(case_.units, 1), case_.units / 2, case_.units, 2 * case_.units};
  return choices[mix(case_.seed, from, to) % choices.size()];
}

void Call::list_blocks() {
  const Collective collective = case_.collective;
  if (collective == barrier) return;
  const bool from_root = collective == bcast || scatters.contains(collective);
  const bool to_root = is_rooted(collective) && !from_root;
  // Each receiver gets data of its own.
  const bool personal =
      is_alltoall(collective) || scatters.contains(collective) || reduce_scatters.contains(collective);
  const auto block = [&](int first, int last, int to) {
    const int addressee = personal ? to : Block::everyone;
    return Block{first, last, addressee, units_between(is_reduction(collective) ? 0 : first, addressee)};
  };

  if (!from_root || rank_ == case_.root) {
    for (int to = 0; to < (personal ? ranks_ : 1); ++to) sent_.push_back(block(rank_, rank_, to));
  }
  if (to_root && rank_ != case_.root) return;
  if (from_root) {
    const bool stays_put = rank_ == case_.root && (collective == bcast || in_place_);
    if (!stays_put) received_.push_back(block(case_.root, case_.root, rank_));
  } else if (!is_reduction(collective)) {
    for (int from = 0; from < ranks_; ++from) received_.push_back(block(from, from, rank_));
  } else if (collective != exscan) {
    received_.push_back(block(0, collective == scan ? rank_ : ranks_ - 1, rank_));
  } else if (rank_ > 0 || in_place_) {
    received_.push_back(block(0, std::max(rank_ - 1, 0), rank_));  // rank 0's buffer stays as it is
  }
}

std::vector<Form> Call::forms_for(std::size_t blocks, int side) const {
  if (case_.form) return {*case_.form};
  std::vector<Form> forms(case_.collective == alltoallw ? blocks : 1);
  const std::size_t choices = is_irregular(case_.collective) ? index_of(Form::single) : form_names.size();
  for (std::size_t i = 0; i < forms.size(); ++i) {
    forms[i] = static_cast<Form>(mix(case_.seed, rank_, side, i) % choices);
  }
  return forms;
}

void Call::make_buffers() {
  const Collective collective = case_.collective;
  const auto make = [&](std::optional<Buffer>& buffer, const std::vector<Block>& blocks, int side) {
    const bool scattered =
        is_irregular(collective) && collective != reduce_scatter && mix(case_.seed, side, rank_) % 2 == 1;
    if (!blocks.empty()) buffer.emplace(*case_.content, blocks, forms_for(blocks.size(), side), scattered);
  };
  if (!in_place_ || scatters.contains(collective)) make(send_, sent_, 0);
  make(receive_, in_place_ && reduce_scatters.contains(collective) ? sent_ : received_, 1);
}

Call::Arguments Call::arguments_of(const std::optional<Buffer>& buffer) const {
  if (!buffer) return in_place_ ? Arguments{.buffer = MPI_IN_PLACE} : Arguments{};
  // A reduction has one datatype for both buffers.
  const Buffer& typed = is_reduction(case_.collective) && send_ ? *send_ : *buffer;
  return {buffer->address(typed),
          typed.counts()[0],
          typed.types()[0],
          buffer->counts().data(),
          buffer->displacements().data(),
          buffer->byte_displacements().data(),
          buffer->types().data()};
}

void Call::issue() {
  const auto call = [this](auto... arguments) { issue_in_mode(case_.mode, comm_, &request_, arguments...); };
  const Arguments s = arguments_of(send_);
  const Arguments r = arguments_of(receive_);
  const Arguments& any = send_ ? s : r;
  const int root = case_.root;
  const auto reduction = [&](auto blocking, auto nonblocking, auto persistent, auto count, auto... rest) {
    call(blocking, nonblocking, persistent, s.buffer, r.buffer, count, any.type, operation_, rest...);
  };
  const auto regular = [&](auto blocking, auto nonblocking, auto persistent, auto... rest) {
    call(blocking, nonblocking, persistent, s.buffer, s.count, s.type, r.buffer, r.count, r.type, rest...);
  };
  const auto uneven_gather = [&](auto blocking, auto nonblocking, auto persistent, auto... rest) {
    call(blocking, nonblocking, persistent, s.buffer, s.count, s.type, r.buffer, r.counts, r.displacements,
         r.type, rest...);
  };

  switch (case_.collective) {
    case allgather: return regular(MODES_OF(Allgather, allgather));
    case allgatherv: return uneven_gather(MODES_OF(Allgatherv, allgatherv));
    case allreduce: return reduction(MODES_OF(Allreduce, allreduce), any.count);
    case alltoall: return regular(MODES_OF(Alltoall, alltoall));
    case alltoallv:
      return call(MODES_OF(Alltoallv, alltoallv), s.buffer, s.counts, s.displacements, s.type, r.buffer,
                  r.counts, r.displacements, r.type);
    case alltoallw:
      return call(MODES_OF(Alltoallw, alltoallw), s.buffer, s.counts, s.byte_displacements, s.types, r.buffer,
                  r.counts, r.byte_displacements, r.types);
    case barrier: return call(MODES_OF(Barrier, barrier));
    case bcast: return call(MODES_OF(Bcast, bcast), any.buffer, any.count, any.type, root);
    case exscan: return reduction(MODES_OF(Exscan, exscan), any.count);
    case gather: return regular(MODES_OF(Gather, gather), root);
    case gatherv: return uneven_gather(MODES_OF(Gatherv, gatherv), root);
    case reduce: return reduction(MODES_OF(Reduce, reduce), any.count, root);
    case reduce_scatter: return reduction(MODES_OF(Reduce_scatter, reduce_scatter), any.counts);
    case reduce_scatter_block:
      return reduction(MODES_OF(Reduce_scatter_block, reduce_scatter_block), any.count);
    case scan: return reduction(MODES_OF(Scan, scan), any.count);
    case scatter: return regular(MODES_OF(Scatter, scatter), root);
    case scatterv:
      return call(MODES_OF(Scatterv, scatterv), s.buffer, s.counts, s.displacements, s.type, r.buffer,
                  r.count, r.type, root);
    default: std::unreachable();
  }
}

void Call::start() {
  data_seed_ = mix(data_seed_, 1);
  const std::size_t first_slot = !send_ && gathers.contains(case_.collective) ? rank_ : 0;
  for (std::size_t i = 0; i < sent_.size(); ++i) {
    (send_ ? send_ : receive_)->write(first_slot + i, sent_[i], data_seed_);
  }
  if (case_.mode == Mode::persistent) {
    MPI_Start(&request_);
  } else {
    issue();
  }
}

void Call::free_handles() {
  if (send_) send_->free_types();
  if (receive_) receive_->free_types();
  if (operation_ != MPI_OP_NULL && case_.content->has_user_operation()) MPI_Op_free(&operation_);
}

std::string Call::check(std::optional<Buffer>& buffer, const std::vector<Block>& blocks,
                        std::string_view side) const {
  if (!buffer) return "";
  std::string fault;
  for (std::size_t slot = 0; slot < blocks.size() && fault.empty(); ++slot) {
    if (const auto unit = buffer->first_wrong_unit(slot, blocks[slot], data_seed_)) {
      fault = std::format("rank {} of {}, {} buffer: block {} is wrong from unit {} of {}; ", rank_, ranks_,
                          side, slot, *unit, blocks[slot].units);
    }
  }
  if (buffer->wipe()) {
    fault += std::format("rank {} of {}, {} buffer: written outside its blocks; ", rank_, ranks_, side);
  }
  return fault;
}

std::string Call::finish() {
  MPI_Wait(&request_, MPI_STATUS_IGNORE);
  return check(send_, sent_, "send") + check(receive_, received_, "receive");
}

}  // namespace tutti::test
