#include "cli/bench/caller.hpp"

#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5
#include <mpi-ext.h>
#define TUTTI_FORMS(Name, name) MPI_##Name, MPI_I##name, MPIX_##Name##_init
#else
#define TUTTI_FORMS(Name, name) MPI_##Name, MPI_I##name, MPI_##Name##_init
#endif

namespace tutti::bench {
namespace {

MPI_Datatype element_type(Bytes element) {
  if (element == sizeof(double)) return MPI_DOUBLE;
  return element == sizeof(unsigned) ? MPI_UNSIGNED : MPI_UNSIGNED_CHAR;
}

// NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature.
void user_operation(void* in, void* inout, int* count, MPI_Datatype* type) {
  int size = 0;
  MPI_Aint lower_bound = 0;
  MPI_Aint extent = 0;
  MPI_Type_size(*type, &size);
  MPI_Type_get_extent(*type, &lower_bound, &extent);
  combine(size, extent, static_cast<const std::byte*>(in), static_cast<std::byte*>(inout), *count);
}

}  // namespace

Caller::Caller(const Cell& cell, const Variation& variation, const Workload& workload)
    : cell_(cell),
      owns_type_(variation.strided),
      // MPI's own operations do not take derived types.
      owns_operation_(variation.user_operation || variation.strided),
      type_(element_type(workload.element())),
      operation_(workload.element() == 1 ? MPI_BXOR : MPI_SUM) {
  if (owns_type_) {
    MPI_Type_create_resized(type_, 0, static_cast<MPI_Aint>(workload.extent()), &type_);
    MPI_Type_commit(&type_);
  }
  if (owns_operation_) MPI_Op_create(user_operation, 1, &operation_);
  types_.assign(workload.calls().front().sizes->counts.size(), type_);
}

Caller::~Caller() {
  if (owns_type_) MPI_Type_free(&type_);
  if (owns_operation_) MPI_Op_free(&operation_);
}

void Caller::call(const CallBuffers& buffers, MPI_Comm communicator, MPI_Request* request) const {
  const auto in_mode = [&](auto blocking, auto nonblocking, auto persistent, auto... arguments) {
    switch (cell_.mode) {
      case Mode::blocking: blocking(arguments..., communicator); break;
      case Mode::nonblocking: nonblocking(arguments..., communicator, request); break;
      case Mode::persistent: persistent(arguments..., communicator, MPI_INFO_NULL, request); break;
    }
  };
  const void* in = buffers.in_place ? MPI_IN_PLACE : buffers.send;
  void* out = buffers.receive;
  void* scattered = buffers.in_place ? MPI_IN_PLACE : out;
  const int root = buffers.root;
  const int count = buffers.sizes->own;
  const int* counts = buffers.sizes->counts.data();
  const int* starts = buffers.sizes->displacements.data();
  const int* byte_starts = buffers.sizes->byte_displacements.data();
  const MPI_Aint* wide_starts = buffers.sizes->wide_displacements.data();

  using enum Collective;
  switch (cell_.collective) {
    case allgather: return in_mode(TUTTI_FORMS(Allgather, allgather), in, count, type_, out, count, type_);
    case allgatherv:
      return in_mode(TUTTI_FORMS(Allgatherv, allgatherv), in, count, type_, out, counts, starts, type_);
    case allreduce: return in_mode(TUTTI_FORMS(Allreduce, allreduce), in, out, count, type_, operation_);
    case alltoall: return in_mode(TUTTI_FORMS(Alltoall, alltoall), in, count, type_, out, count, type_);
    case alltoallv:
      return in_mode(TUTTI_FORMS(Alltoallv, alltoallv), in, counts, starts, type_, out, counts, starts,
                     type_);
    case alltoallw:
      return in_mode(TUTTI_FORMS(Alltoallw, alltoallw), in, counts, byte_starts, types_.data(), out, counts,
                     byte_starts, types_.data());
    case barrier: return in_mode(TUTTI_FORMS(Barrier, barrier));
    case bcast: return in_mode(TUTTI_FORMS(Bcast, bcast), out, count, type_, root);
    case exscan: return in_mode(TUTTI_FORMS(Exscan, exscan), in, out, count, type_, operation_);
    case gather: return in_mode(TUTTI_FORMS(Gather, gather), in, count, type_, out, count, type_, root);
    case gatherv:
      return in_mode(TUTTI_FORMS(Gatherv, gatherv), in, count, type_, out, counts, starts, type_, root);
    case reduce: return in_mode(TUTTI_FORMS(Reduce, reduce), in, out, count, type_, operation_, root);
    case reduce_scatter:
      return in_mode(TUTTI_FORMS(Reduce_scatter, reduce_scatter), in, out, counts, type_, operation_);
    case reduce_scatter_block:
      return in_mode(TUTTI_FORMS(Reduce_scatter_block, reduce_scatter_block), in, out, count, type_,
                     operation_);
    case scan: return in_mode(TUTTI_FORMS(Scan, scan), in, out, count, type_, operation_);
    case scatter:
      return in_mode(TUTTI_FORMS(Scatter, scatter), buffers.send, count, type_, scattered, count, type_,
                     root);
    case scatterv:
      return in_mode(TUTTI_FORMS(Scatterv, scatterv), buffers.send, counts, starts, type_, scattered, count,
                     type_, root);
    case neighbor_allgather:
      return in_mode(TUTTI_FORMS(Neighbor_allgather, neighbor_allgather), in, count, type_, out, count,
                     type_);
    case neighbor_allgatherv:
      return in_mode(TUTTI_FORMS(Neighbor_allgatherv, neighbor_allgatherv), in, count, type_, out, counts,
                     starts, type_);
    case neighbor_alltoall:
      return in_mode(TUTTI_FORMS(Neighbor_alltoall, neighbor_alltoall), in, count, type_, out, count, type_);
    case neighbor_alltoallv:
      return in_mode(TUTTI_FORMS(Neighbor_alltoallv, neighbor_alltoallv), in, counts, starts, type_, out,
                     counts, starts, type_);
    case neighbor_alltoallw:
      return in_mode(TUTTI_FORMS(Neighbor_alltoallw, neighbor_alltoallw), in, counts, wide_starts,
                     types_.data(), out, counts, wide_starts, types_.data());
  }
}

}  // namespace tutti::bench
