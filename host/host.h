/* What the engine needs from Open MPI. Only the files in this folder see its internal headers. */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* settings.c */

/* The value of coll_COMPONENT_NAME if the user has set it, or NULL. The caller frees it. */
char* tutti_host_setting(const char* component, const char* name);
/* Whether Open MPI's monitoring counts this process's messages. */
bool tutti_host_monitors_messages(void);
/* Keeps a stock component from reading its rule file. */
void tutti_host_hide_rule_file(const char* component);

/* process.c */

struct tutti_host_process {
  uint32_t rank; /* in its job, as in MPI_COMM_WORLD */
  uint32_t job_size;
  uint32_t ranks_on_node;
  uint64_t node_id;
  int16_t package, numa, cache; /* -1 where the process is not bound to just one */
  const char* host_name;
  const char* unsupported; /* why Tutti cannot serve this process, or NULL */
};

void tutti_host_describe_process(struct tutti_host_process* process);
/* Only while the component opens. */
bool tutti_host_publish(const char* key, const void* data, size_t size);
/* How long to wait for a value that this node's PMIx server lacks. Briefly is a second at most. */
enum tutti_host_patience { TUTTI_NOT_AT_ALL, TUTTI_BRIEFLY, TUTTI_UNTIL_IT_COMES };
/* What a process of this job has published, or NULL. The caller frees it. */
void* tutti_host_fetch(uint32_t rank, const char* key, enum tutti_host_patience patience, size_t* size);
__attribute__((noreturn)) void tutti_host_stop_job(void);
bool tutti_host_uses_threads(void);
bool tutti_host_yields_when_idle(void);
/* One turn of the progress loop. Unless it `may_yield`, it leaves that to the caller where it can. */
void tutti_host_progress(bool may_yield);
void tutti_host_add_progress(int (*callback)(void));
void tutti_host_remove_progress(int (*callback)(void));

/* communicator.c */

/* Duplicates share their group. */
const void* tutti_host_group(MPI_Comm comm);
/* Fills in each member's rank in this job. False if a member belongs to another job. */
bool tutti_host_job_ranks(MPI_Comm comm, uint32_t* ranks);
uint32_t tutti_host_job_rank(MPI_Comm comm, int member);
/* Empty unless it is MPI_COMM_WORLD or the program has named it. */
const char* tutti_host_name_of(MPI_Comm comm);
/* The value of an info key, or NULL. The caller frees it. */
char* tutti_host_info(MPI_Comm comm, const char* key);
/* How many tags below zero the point-to-point layer keeps apart, and leaves to nonblocking collectives. */
int tutti_host_tag_count(void);
/* Makes the stock components start their tags afresh if they have got below `lowest`. */
void tutti_host_rewind_stock_tags(MPI_Comm comm, int lowest);
/* Equal on all its ranks, and different for all communicators that two processes share. Its low 32 bits are 0
 * where that leaves it unique. */
uint64_t tutti_host_context(MPI_Comm comm);
/* A blocking allreduce with MPI_BOR, in place. Returns an MPI error code. */
int tutti_host_unite_bits(MPI_Comm comm, void* bytes, int size);
/* The longest message, with its headers, that leaves for another node without a handshake. 0 where handshakes
 * do not queue behind data, as on RDMA networks, or where Open MPI does not say. */
size_t tutti_host_eager_limit(void);
/* Polls the transports that need no system call, and says whether one had work. Not every release's progress
 * loop says that. */
bool tutti_host_poll_transports(void);
/* These return MPI error codes. A message that is already complete has a NULL handle. */
int tutti_host_send(MPI_Comm comm, const void* data, size_t count, MPI_Datatype type, int rank, int tag,
                    bool is_synchronous, void** handle);
int tutti_host_receive(MPI_Comm comm, void* data, size_t count, MPI_Datatype type, int rank, int tag,
                       void** handle);
/* Whether a message with that tag waits to be received. */
bool tutti_host_probe(MPI_Comm comm, int tag, int* rank, size_t* size);
/* Whether the message is complete, which frees it. Only a failure changes `error`. */
bool tutti_host_test(void* handle, size_t* bytes, int* error);
/* For communicators, datatypes and operations. */
void tutti_host_retain(void* object);
void tutti_host_release(void* object);

/* accelerator.c */

/* Whether Open MPI can recognise and copy a GPU's memory. The next two need that. */
bool tutti_host_supports_devices(void);
bool tutti_host_is_on_device(const void* address);
/* Either side may be on a device. */
void tutti_host_copy_with_device(void* target, const void* source, size_t size);

/* topology.c */

/* False if the communicator has no topology. */
bool tutti_host_count_neighbours(MPI_Comm comm, int* sources, int* destinations);
/* In the order of their blocks. */
void tutti_host_list_neighbours(MPI_Comm comm, int* sources, int* destinations);
bool tutti_host_is_cartesian(MPI_Comm comm);

/* datatype.c */

struct tutti_host_type {
  size_t size;
  ptrdiff_t extent;
  ptrdiff_t true_lower_bound;
  ptrdiff_t true_extent;
  bool is_contiguous; /* one element is; a sequence only if the extent equals the size too */
  bool is_predefined;
};

enum tutti_host_number { TUTTI_SIGNED, TUTTI_UNSIGNED, TUTTI_REAL /* float or double */, TUTTI_OTHER };

void tutti_host_describe_type(MPI_Datatype type, struct tutti_host_type* description);
bool tutti_host_commutes(MPI_Op op);
/* Equal in all processes: 0 for a user's operation, and otherwise less than 32. */
int tutti_host_operation_number(MPI_Op op);
const char* tutti_host_operation_name(int number);
/* Empty for a derived type that the program has not named. */
const char* tutti_host_type_name(MPI_Datatype type);
enum tutti_host_number tutti_host_number_of(MPI_Datatype type);
/* Whether tutti_host_reduce_into can apply the operation to the type. */
bool tutti_host_is_builtin(MPI_Op op, MPI_Datatype type);
/* right = left (op) right */
void tutti_host_reduce(MPI_Op op, MPI_Datatype type, const void* left, void* right, int count);
/* The target must not overlap an operand. */
void tutti_host_reduce_into(MPI_Op op, MPI_Datatype type, void* target, const void* left, const void* right,
                            int count);

/* Where a conversion ended in a long description of a type, so that the next need not search from its start.
 */
struct tutti_host_bookmark {
  const void* list;
  const void* entry;
  size_t offset;
};
/* A packed byte of an array of elements: so far into that element. */
struct tutti_host_place {
  MPI_Datatype type;
  void* element;
  size_t offset;
  struct tutti_host_bookmark* bookmark;
  bool is_on_device;
};
/* Packs or unpacks the bytes from that place on. */
void tutti_host_convert(const struct tutti_host_place* place, bool packs, size_t size, void* packed);
/* Copies packed bytes between two types, without packing them where it can. */
void tutti_host_copy(const struct tutti_host_place* target, const struct tutti_host_place* source,
                     size_t size);

/* module.c */

struct tutti_arguments;
/* These hand a blocking, nonblocking or persistent call to the component underneath. */
int tutti_host_run_stock(const struct tutti_arguments* arguments);
int tutti_host_start_stock(const struct tutti_arguments* arguments, MPI_Request* request);
int tutti_host_prepare_stock(const struct tutti_arguments* arguments, MPI_Info info, MPI_Request* request);

/* request.c */

MPI_Request tutti_host_new_request(void* owner);
void tutti_host_delete_request(MPI_Request request);
/* Readies a request for one call on `comm`. */
void tutti_host_prepare_request(MPI_Request request, MPI_Comm comm, bool persistent);
/* The type arrays are the engine's copies for alltoallw, or NULL. */
void tutti_host_complete_request(MPI_Request request, int error, const MPI_Datatype* send_types,
                                 const MPI_Datatype* receive_types);
MPI_Request tutti_host_finished_request(void);
bool tutti_host_is_in_flight(MPI_Request request);

/* waits.c */

/* Makes MPI_Wait and MPI_Waitall call tutti_await_request first, unless there are threads. */
void tutti_host_intercept_waits(void);
/* Makes all functions that wait for or test a collective's request announce their visit. */
void tutti_host_intercept_visits(void);
void tutti_host_stop_intercepting(void);
typedef int (*tutti_host_starter)(size_t count, MPI_Request* requests);
/* Makes MPI_Start call tutti_start_stock_request. Returns what that must call, or NULL if it has done so
 * before. */
tutti_host_starter tutti_host_intercept_start(MPI_Request request);

#ifdef __cplusplus
}
#endif
