/* What Open MPI's calls lead to in the engine. None of these lets an exception out. */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct tutti_settings {
  int priority;
  bool trace;
  bool strict;
  char* shared_memory;
  char* profile;
  char* learned;
  bool reproducible;
  bool check;
  unsigned stall;
};

/* An array of counts or displacements. Its lowest bit says that they have 64 bits, and not int's. */
typedef uintptr_t tutti_numbers;

static inline int64_t tutti_number(tutti_numbers numbers, int index) {
  /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
  return (numbers & 1) != 0 ? ((const int64_t*)(numbers - 1))[index] : ((const int*)numbers)[index];
}

/* One side of a collective's arguments. Which fields count depends on the collective and the rank. */
struct tutti_side {
  const void* buffer;
  int64_t count;
  MPI_Datatype type;
  tutti_numbers counts;
  tutti_numbers displacements;
  const MPI_Datatype* types;
};

struct tutti_arguments {
  int collective; /* Open MPI's id */
  int root;
  MPI_Op op;
  MPI_Comm comm;
  const void* module;
  /* Open MPI makes this nonblocking call to build a communicator. After MPI_Comm_idup it does so from the
   * progress loop, so its place among the program's calls differs between ranks. */
  bool is_open_mpis_own;
  struct tutti_side send;
  struct tutti_side receive; /* with the count and type of reductions and bcast */
};

struct tutti_communicator;

void tutti_open_job(const struct tutti_settings* settings);
void tutti_close_job(void);
/* Leaves NULL where Tutti steps aside, as it must if the host gives an `obstacle`. */
void tutti_adopt(MPI_Comm comm, int rank, int size, const char* obstacle,
                 struct tutti_communicator** adopted);
void tutti_abandon(struct tutti_communicator* communicator);

/* These return MPI error codes. */
int tutti_run_blocking(struct tutti_communicator* communicator, const struct tutti_arguments* arguments);
int tutti_run_nonblocking(struct tutti_communicator* communicator, const struct tutti_arguments* arguments,
                          MPI_Request* request);
int tutti_make_persistent(struct tutti_communicator* communicator, const struct tutti_arguments* arguments,
                          MPI_Info info, MPI_Request* request);

void tutti_start_request(void* owner);
/* The user is about to block on the request. It need not be complete on return. */
void tutti_await_request(void* owner);
void tutti_free_request(void* owner);

/* For a profile. A visit is a call of the MPI_Wait or MPI_Test families, and is NULL if it is of no interest.
 */
void* tutti_begin_visit(const MPI_Request* requests, size_t count);
void tutti_end_visit(void* visit, const MPI_Request* requests);
int tutti_start_stock_request(MPI_Request* request);

#ifdef __cplusplus
}
#endif
