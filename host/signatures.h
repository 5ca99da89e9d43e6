/* The collectives' signatures, each written once for all three modes.
 *
 * A shape has _PARAMETERS for the function's head, _FIELDS that fill the tutti_arguments `a` from them, and
 * _FORWARD(a), which takes them out of that structure again for the component underneath. */
#pragma once

// clang-format off
#define TUTTI_COLLECTIVES(X) TUTTI_GLOBAL_COLLECTIVES(X) \
  X(neighbor_allgather, NEIGHBOR_ALLGATHER, BLOCKS) \
  X(neighbor_allgatherv, NEIGHBOR_ALLGATHERV, TO_VARIED) \
  X(neighbor_alltoall, NEIGHBOR_ALLTOALL, BLOCKS) \
  X(neighbor_alltoallv, NEIGHBOR_ALLTOALLV, VARIED) \
  X(neighbor_alltoallw, NEIGHBOR_ALLTOALLW, WIDELY_TYPED)

#define TUTTI_GLOBAL_COLLECTIVES(X) \
  X(allgather, ALLGATHER, BLOCKS) \
  X(allgatherv, ALLGATHERV, TO_VARIED) \
  X(allreduce, ALLREDUCE, VECTORS) \
  X(alltoall, ALLTOALL, BLOCKS) \
  X(alltoallv, ALLTOALLV, VARIED) \
  X(alltoallw, ALLTOALLW, TYPED) \
  X(barrier, BARRIER, NOTHING) \
  X(bcast, BCAST, ONE_VECTOR) \
  X(exscan, EXSCAN, VECTORS) \
  X(gather, GATHER, ROOTED_BLOCKS) \
  X(gatherv, GATHERV, ROOTED_TO_VARIED) \
  X(reduce, REDUCE, ROOTED_VECTORS) \
  X(reduce_scatter, REDUCESCATTER, SHARES) \
  X(reduce_scatter_block, REDUCESCATTERBLOCK, VECTORS) \
  X(scan, SCAN, VECTORS) \
  X(scatter, SCATTER, ROOTED_BLOCKS) \
  X(scatterv, SCATTERV, ROOTED_FROM_VARIED)

/* One side of a call: equal blocks, blocks of varied counts, or blocks of varied types too. */
#define EQUAL_PARAMETERS(side, pointer) pointer side##_buffer, int side##_count, MPI_Datatype side##_type,
#define EQUAL_FIELDS(side) a.side = (struct tutti_side){.buffer = side##_buffer, .count = side##_count, .type = side##_type};
#define EQUAL_FORWARD(side) (void*)(side).buffer, (int)(side).count, (side).type,

#define COUNTED_PARAMETERS(side, pointer) \
  pointer side##_buffer, const int* side##_counts, const int* side##_offsets, MPI_Datatype side##_type,
#define COUNTED_FIELDS(side) a.side = (struct tutti_side){side##_buffer, 0, side##_type, side##_counts, {side##_offsets}, NULL};
#define COUNTED_FORWARD(side) (void*)(side).buffer, (side).counts, (side).displacements, (side).type,

#define MIXED_PARAMETERS(side, pointer, offsets) \
  pointer side##_buffer, const int* side##_counts, offsets side##_offsets, const MPI_Datatype* side##_types,
#define MIXED_FIELDS(side, field) a.side = (struct tutti_side){side##_buffer, 0, NULL, side##_counts, {.field = side##_offsets}, side##_types};
#define MIXED_FORWARD(side, field) (void*)(side).buffer, (side).counts, (side).field, (side).types,

#define BLOCKS_PARAMETERS EQUAL_PARAMETERS(send, const void*) EQUAL_PARAMETERS(receive, void*)
#define BLOCKS_FIELDS EQUAL_FIELDS(send) EQUAL_FIELDS(receive)
#define BLOCKS_FORWARD(a) EQUAL_FORWARD((a)->send) EQUAL_FORWARD((a)->receive)

#define TO_VARIED_PARAMETERS EQUAL_PARAMETERS(send, const void*) COUNTED_PARAMETERS(receive, void*)
#define TO_VARIED_FIELDS EQUAL_FIELDS(send) COUNTED_FIELDS(receive)
#define TO_VARIED_FORWARD(a) EQUAL_FORWARD((a)->send) COUNTED_FORWARD((a)->receive)

#define VARIED_PARAMETERS COUNTED_PARAMETERS(send, const void*) COUNTED_PARAMETERS(receive, void*)
#define VARIED_FIELDS COUNTED_FIELDS(send) COUNTED_FIELDS(receive)
#define VARIED_FORWARD(a) COUNTED_FORWARD((a)->send) COUNTED_FORWARD((a)->receive)

#define TYPED_PARAMETERS MIXED_PARAMETERS(send, const void*, const int*) MIXED_PARAMETERS(receive, void*, const int*)
#define TYPED_FIELDS MIXED_FIELDS(send, displacements) MIXED_FIELDS(receive, displacements)
#define TYPED_FORWARD(a) MIXED_FORWARD((a)->send, displacements) MIXED_FORWARD((a)->receive, displacements)

#define WIDELY_TYPED_PARAMETERS MIXED_PARAMETERS(send, const void*, const MPI_Aint*) MIXED_PARAMETERS(receive, void*, const MPI_Aint*)
#define WIDELY_TYPED_FIELDS MIXED_FIELDS(send, wide_displacements) MIXED_FIELDS(receive, wide_displacements)
#define WIDELY_TYPED_FORWARD(a) MIXED_FORWARD((a)->send, wide_displacements) MIXED_FORWARD((a)->receive, wide_displacements)

#define ROOTED_BLOCKS_PARAMETERS EQUAL_PARAMETERS(send, const void*) EQUAL_PARAMETERS(receive, void*) int root,
#define ROOTED_BLOCKS_FIELDS EQUAL_FIELDS(send) EQUAL_FIELDS(receive) a.root = root;
#define ROOTED_BLOCKS_FORWARD(a) EQUAL_FORWARD((a)->send) EQUAL_FORWARD((a)->receive) (a)->root,

#define ROOTED_TO_VARIED_PARAMETERS EQUAL_PARAMETERS(send, const void*) COUNTED_PARAMETERS(receive, void*) int root,
#define ROOTED_TO_VARIED_FIELDS EQUAL_FIELDS(send) COUNTED_FIELDS(receive) a.root = root;
#define ROOTED_TO_VARIED_FORWARD(a) EQUAL_FORWARD((a)->send) COUNTED_FORWARD((a)->receive) (a)->root,

#define ROOTED_FROM_VARIED_PARAMETERS COUNTED_PARAMETERS(send, const void*) EQUAL_PARAMETERS(receive, void*) int root,
#define ROOTED_FROM_VARIED_FIELDS COUNTED_FIELDS(send) EQUAL_FIELDS(receive) a.root = root;
#define ROOTED_FROM_VARIED_FORWARD(a) COUNTED_FORWARD((a)->send) EQUAL_FORWARD((a)->receive) (a)->root,

#define VECTORS_PARAMETERS const void* send_buffer, EQUAL_PARAMETERS(receive, void*) MPI_Op op,
#define VECTORS_FIELDS a.send.buffer = send_buffer; EQUAL_FIELDS(receive) a.op = op;
#define VECTORS_FORWARD(a) (a)->send.buffer, EQUAL_FORWARD((a)->receive) (a)->op,

#define ROOTED_VECTORS_PARAMETERS VECTORS_PARAMETERS int root,
#define ROOTED_VECTORS_FIELDS VECTORS_FIELDS a.root = root;
#define ROOTED_VECTORS_FORWARD(a) VECTORS_FORWARD(a) (a)->root,

#define SHARES_PARAMETERS const void* from, void* to, const int* counts, MPI_Datatype type, MPI_Op op,
#define SHARES_FIELDS a.send.buffer = from; a.receive.buffer = to; a.receive.type = type; a.receive.counts = counts; a.op = op;
#define SHARES_FORWARD(a) (a)->send.buffer, (void*)(a)->receive.buffer, (a)->receive.counts, (a)->receive.type, (a)->op,

#define ONE_VECTOR_PARAMETERS EQUAL_PARAMETERS(receive, void*) int root,
#define ONE_VECTOR_FIELDS EQUAL_FIELDS(receive) a.root = root;
#define ONE_VECTOR_FORWARD(a) EQUAL_FORWARD((a)->receive) (a)->root,

#define NOTHING_PARAMETERS
#define NOTHING_FIELDS
#define NOTHING_FORWARD(a)
// clang-format on
