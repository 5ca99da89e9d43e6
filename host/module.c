/* The table of collectives that Open MPI installs on a communicator. */
#include "host/compat.h"
#include "host/signatures.h"

typedef struct {
  mca_coll_base_module_t super;
  struct tutti_communicator* communicator;
  /* What was installed before Tutti. The communicator's module list keeps those modules alive. */
  mca_coll_base_comm_coll_t stock;
} tutti_module_t;

static void destruct(tutti_module_t* module) { tutti_abandon(module->communicator); }

static OBJ_CLASS_INSTANCE(tutti_module_t, mca_coll_base_module_t, NULL, destruct);

// clang-format off
#define STOCK(self, function, ...) \
  ((self)->stock.coll_##function == NULL ? MPI_ERR_UNSUPPORTED_OPERATION \
       : (self)->stock.coll_##function(__VA_ARGS__, (self)->stock.coll_##function##_module))

/* Field by field: one initialiser would compile to a string instruction, which costs a tenth of a small call. */
#define GATHER_ARGUMENTS(id, shape) \
  tutti_module_t* self = (tutti_module_t*)module; \
  struct tutti_arguments a; \
  a.collective = (id); a.root = 0; a.op = NULL; a.comm = comm; a.module = self; a.is_open_mpis_own = false; \
  a.send = (struct tutti_side){0}; a.receive = (struct tutti_side){0}; \
  shape##_FIELDS

#define DEFINE_ENTRIES(name, id, shape) \
  static int run_##name(shape##_PARAMETERS MPI_Comm comm, mca_coll_base_module_t* module) { \
    GATHER_ARGUMENTS(id, shape) \
    return tutti_run_blocking(self->communicator, &a); \
  } \
  static int start_##name(shape##_PARAMETERS MPI_Comm comm, MPI_Request* request, mca_coll_base_module_t* module) { \
    GATHER_ARGUMENTS(id, shape) \
    if ((id) == ALLREDUCE) a.is_open_mpis_own = tutti_host_is_open_mpis_own(&a, __builtin_return_address(0)); \
    return tutti_run_nonblocking(self->communicator, &a, request); \
  } \
  static int prepare_##name(shape##_PARAMETERS MPI_Comm comm, MPI_Info info, MPI_Request* request, \
                            mca_coll_base_module_t* module) { \
    GATHER_ARGUMENTS(id, shape) \
    return tutti_make_persistent(self->communicator, &a, info, request); \
  }

#define RUN_CASE(name, id, shape) case id: return STOCK(self, name, shape##_FORWARD(arguments) arguments->comm);
#define START_CASE(name, id, shape) \
  case id: return STOCK(self, i##name, shape##_FORWARD(arguments) arguments->comm, request);
#define PREPARE_CASE(name, id, shape) \
  case id: return STOCK(self, name##_init, shape##_FORWARD(arguments) arguments->comm, info, request);

#define INSTALL_ENTRIES(name, id, shape) \
  module->super.coll_##name = run_##name; \
  module->super.coll_i##name = start_##name; \
  module->super.coll_##name##_init = prepare_##name;

#define REMOVE_BLOCKING_ENTRY(name, id, shape) module->super.coll_##name = NULL;
// clang-format on

TUTTI_COLLECTIVES(DEFINE_ENTRIES)

int tutti_host_run_stock(const struct tutti_arguments* arguments) {
  const tutti_module_t* self = arguments->module;
  switch (arguments->collective) {
    TUTTI_COLLECTIVES(RUN_CASE)
    default: return MPI_ERR_INTERN;
  }
}

int tutti_host_start_stock(const struct tutti_arguments* arguments, MPI_Request* request) {
  const tutti_module_t* self = arguments->module;
  switch (arguments->collective) {
    TUTTI_COLLECTIVES(START_CASE)
    default: return MPI_ERR_INTERN;
  }
}

int tutti_host_prepare_stock(const struct tutti_arguments* arguments, MPI_Info info, MPI_Request* request) {
  const tutti_module_t* self = arguments->module;
  switch (arguments->collective) {
    TUTTI_COLLECTIVES(PREPARE_CASE)
    default: return MPI_ERR_INTERN;
  }
}

#if OMPI_MAJOR_VERSION >= 6
/* Since 6.0 a module installs its functions itself, and takes them out again. */
// clang-format off
#define INSTALL(function) \
  if (module->coll_##function != NULL) { \
    comm->c_coll->coll_##function = module->coll_##function; \
    comm->c_coll->coll_##function##_module = module; \
  }
#define RESTORE(function) \
  if (comm->c_coll->coll_##function##_module == module) { \
    comm->c_coll->coll_##function = stock->coll_##function; \
    comm->c_coll->coll_##function##_module = stock->coll_##function##_module; \
  }
#define INSTALL_MODES(name, id, shape) INSTALL(name) INSTALL(i##name) INSTALL(name##_init)
#define RESTORE_MODES(name, id, shape) RESTORE(name) RESTORE(i##name) RESTORE(name##_init)
// clang-format on

static int disable(mca_coll_base_module_t* module, ompi_communicator_t* comm) {
  const mca_coll_base_comm_coll_t* stock = &((tutti_module_t*)module)->stock;
  TUTTI_COLLECTIVES(RESTORE_MODES)
  return OMPI_SUCCESS;
}
#endif

static int enable(mca_coll_base_module_t* module, ompi_communicator_t* comm) {
  ((tutti_module_t*)module)->stock = *comm->c_coll;
#if OMPI_MAJOR_VERSION >= 6
  TUTTI_COLLECTIVES(INSTALL_MODES)
  module->coll_module_disable = disable;
#endif
  return OMPI_SUCCESS;
}

/* Open MPI itself honours "^tutti". A list of preferred components that lacks Tutti leaves it out too. */
static bool is_left_out(ompi_communicator_t* comm) {
  char* level = tutti_host_info(comm, "ompi_comm_coll_han_topo_level");
  char* preference = tutti_host_info(comm, "ompi_comm_coll_preference");
  const bool left_out =
      level != NULL || (preference != NULL && preference[0] != '^' && strstr(preference, "tutti") == NULL);
  free(level);
  free(preference);
  return left_out;
}

/* On one rank coll/self outranks Tutti, and is quicker. But its alltoallw takes the displacements for
 * elements instead of bytes. So Tutti goes on top, and leaves it the other blocking calls. */
static void correct_coll_self(tutti_module_t* module, int* priority) {
  enum { SELF_PRIORITY = 75 };
  if (*priority > SELF_PRIORITY) return;
  *priority = SELF_PRIORITY + 1;
  TUTTI_GLOBAL_COLLECTIVES(REMOVE_BLOCKING_ENTRY)
  module->super.coll_alltoallw = run_alltoallw;
  module->super.coll_reduce_scatter_block = run_reduce_scatter_block; /* which coll/self lacks */
}

mca_coll_base_module_t* tutti_host_query(ompi_communicator_t* comm, int* priority) {
  const char* obstacle = NULL;
  if (tutti_host_settings.priority < 0) obstacle = "coll_tutti_priority is negative";
  if (is_left_out(comm)) obstacle = "it prefers other components";
  if (OMPI_COMM_IS_INTER(comm)) obstacle = "it is an intercommunicator";
  struct tutti_communicator* communicator = NULL;
  tutti_adopt(comm, ompi_comm_rank(comm), ompi_comm_size(comm), obstacle, &communicator);
  if (communicator == NULL) return NULL;

  tutti_module_t* module = OBJ_NEW(tutti_module_t);
  if (module == NULL) tutti_host_stop_job();
  module->communicator = communicator;
  module->super.coll_module_enable = enable;
  TUTTI_COLLECTIVES(INSTALL_ENTRIES)
  *priority = tutti_host_settings.priority;
  if (ompi_comm_size(comm) == 1) correct_coll_self(module, priority);
  return &module->super;
}
