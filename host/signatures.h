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

/* The host's types for a count and for arrays of them, and how those arrays become tutti_numbers and back. */
#if OMPI_MAJOR_VERSION >= 6
#define COUNT size_t
#define COUNTS ompi_count_array_t
#define OFFSETS ompi_disp_array_t
#define WIDE_OFFSETS ompi_disp_array_t
/* Open MPI marks the lowest bit too, but for int. */
#define FROM_HOST(array) ((tutti_numbers)(array) ^ 1)
#define TO_HOST(numbers) ((intptr_t)((numbers) ^ 1))
#else
#define COUNT int
#define COUNTS const int*
#define OFFSETS const int*
#define WIDE_OFFSETS const MPI_Aint*
#define FROM_HOST(array) ((tutti_numbers)(array) | (sizeof *(array) == 8))
#define TO_HOST(numbers) ((const void*)((numbers) & ~(tutti_numbers)1))
#endif

/* One side of a call: equal blocks, blocks of varied counts, or blocks of varied types too. */
#define EQUAL_PARAMETERS(side, pointer) pointer side##_buffer, COUNT side##_count, MPI_Datatype side##_type,
#define EQUAL_FIELDS(side) a.side = (struct tutti_side){.buffer = side##_buffer, .count = side##_count, .type = side##_type};
#define EQUAL_FORWARD(side) (void*)(side).buffer, (COUNT)(side).count, (side).type,

#define COUNTED_PARAMETERS(side, pointer) \
  pointer side##_buffer, COUNTS side##_counts, OFFSETS side##_offsets, MPI_Datatype side##_type,
#define COUNTED_FIELDS(side) \
  a.side = (struct tutti_side){side##_buffer, 0, side##_type, FROM_HOST(side##_counts), FROM_HOST(side##_offsets), NULL};
#define COUNTED_FORWARD(side) (void*)(side).buffer, TO_HOST((side).counts), TO_HOST((side).displacements), (side).type,

#define MIXED_PARAMETERS(side, pointer, offsets) \
  pointer side##_buffer, COUNTS side##_counts, offsets side##_offsets, const MPI_Datatype* side##_types,
#define MIXED_FIELDS(side) \
  a.side = (struct tutti_side){side##_buffer, 0, NULL, FROM_HOST(side##_counts), FROM_HOST(side##_offsets), side##_types};
#define MIXED_FORWARD(side) (void*)(side).buffer, TO_HOST((side).counts), TO_HOST((side).displacements), (side).types,

#define BLOCKS_PARAMETERS EQUAL_PARAMETERS(send, const void*) EQUAL_PARAMETERS(receive, void*)
#define BLOCKS_FIELDS EQUAL_FIELDS(send) EQUAL_FIELDS(receive)
#define BLOCKS_FORWARD(a) EQUAL_FORWARD((a)->send) EQUAL_FORWARD((a)->receive)

#define TO_VARIED_PARAMETERS EQUAL_PARAMETERS(send, const void*) COUNTED_PARAMETERS(receive, void*)
#define TO_VARIED_FIELDS EQUAL_FIELDS(send) COUNTED_FIELDS(receive)
#define TO_VARIED_FORWARD(a) EQUAL_FORWARD((a)->send) COUNTED_FORWARD((a)->receive)

#define VARIED_PARAMETERS COUNTED_PARAMETERS(send, const void*) COUNTED_PARAMETERS(receive, void*)
#define VARIED_FIELDS COUNTED_FIELDS(send) COUNTED_FIELDS(receive)
#define VARIED_FORWARD(a) COUNTED_FORWARD((a)->send) COUNTED_FORWARD((a)->receive)

#define TYPED_PARAMETERS MIXED_PARAMETERS(send, const void*, OFFSETS) MIXED_PARAMETERS(receive, void*, OFFSETS)
#define TYPED_FIELDS MIXED_FIELDS(send) MIXED_FIELDS(receive)
#define TYPED_FORWARD(a) MIXED_FORWARD((a)->send) MIXED_FORWARD((a)->receive)

#define WIDELY_TYPED_PARAMETERS MIXED_PARAMETERS(send, const void*, WIDE_OFFSETS) MIXED_PARAMETERS(receive, void*, WIDE_OFFSETS)
#define WIDELY_TYPED_FIELDS TYPED_FIELDS
#define WIDELY_TYPED_FORWARD TYPED_FORWARD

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

#define SHARES_PARAMETERS const void* from, void* to, COUNTS counts, MPI_Datatype type, MPI_Op op,
#define SHARES_FIELDS a.send.buffer = from; a.receive.buffer = to; a.receive.type = type; a.receive.counts = FROM_HOST(counts); a.op = op;
#define SHARES_FORWARD(a) (a)->send.buffer, (void*)(a)->receive.buffer, TO_HOST((a)->receive.counts), (a)->receive.type, (a)->op,

#define ONE_VECTOR_PARAMETERS EQUAL_PARAMETERS(receive, void*) int root,
#define ONE_VECTOR_FIELDS EQUAL_FIELDS(receive) a.root = root;
#define ONE_VECTOR_FORWARD(a) EQUAL_FORWARD((a)->receive) (a)->root,

#define NOTHING_PARAMETERS
#define NOTHING_FIELDS
#define NOTHING_FORWARD(a)
// clang-format on
