#include "tests/mpi/probes.h"

#include "ompi_config.h"

#include <errno.h>
#include <link.h>

#include "ompi/mca/pml/pml.h"
#include "ompi/op/op.h"

static mca_pml_base_module_isend_fn_t original_isend;
static int lowest_tag;

static int watched_isend(const void* data, size_t count, struct ompi_datatype_t* type, int to, int tag,
                         mca_pml_base_send_mode_t mode, struct ompi_communicator_t* comm,
                         struct ompi_request_t** request) {
  if (tag < lowest_tag) lowest_tag = tag;
  return original_isend(data, count, type, to, tag, mode, comm, request);
}

void limit_tags(int largest) {
  mca_pml.pml_max_tag = largest;
  if (original_isend == NULL) original_isend = mca_pml.pml_isend;
  mca_pml.pml_isend = watched_isend;
}

int lowest_tag_sent(void) { return lowest_tag; }

static ompi_op_base_op_3buff_fns_t original_functions;
static int aliased;

/* The operands are const only in some releases, hence the cast below. */
static void watched_reduction(void* left, void* right, void* target, int* count,
                              struct ompi_datatype_t** type, struct ompi_op_base_module_1_0_0_t* module) {
  if (target == left || target == right) ++aliased;
  original_functions.fns[ompi_op_ddt_map[(*type)->id]](left, right, target, count, type, module);
}

void watch_operands(MPI_Op op) {
  original_functions = op->o_3buff_intrinsic;
  for (int type = 0; type < OMPI_OP_BASE_TYPE_MAX; ++type) {
    if (original_functions.fns[type] != NULL)
      op->o_3buff_intrinsic.fns[type] = (ompi_op_base_3buff_handler_fn_t)watched_reduction;
  }
}

int aliased_reductions(void) { return aliased; }

/* The component carries its own C++ runtime, so `new` calls malloc from the component's code too. */
static uintptr_t code_start;
static uintptr_t code_size;
static _Thread_local bool is_watching;
static int allocations;
static int failing_allocation;

static int find_component(struct dl_phdr_info* library, size_t, void*) {
  if (strstr(library->dlpi_name, "mca_coll_tutti") == NULL) return 0;
  for (const ElfW(Phdr)* part = library->dlpi_phdr; part != library->dlpi_phdr + library->dlpi_phnum;
       ++part) {
    if (part->p_type != PT_LOAD || (part->p_flags & PF_X) == 0) continue;
    code_start = library->dlpi_addr + part->p_vaddr;
    code_size = part->p_memsz;
  }
  return 1;
}

void start_watching_allocations(int failing) {
  if (code_size == 0) dl_iterate_phdr(find_component, NULL);
  allocations = 0;
  failing_allocation = failing;
  is_watching = true;
}

int stop_watching_allocations(void) {
  is_watching = false;
  return allocations;
}

#ifdef __SANITIZE_ADDRESS__
bool can_watch_allocations(void) { return false; }
#else
bool can_watch_allocations(void) { return true; }

static bool count_and_refuse(const void* caller) {
  return is_watching && (uintptr_t)caller - code_start < code_size && ++allocations == failing_allocation;
}

#define UNLESS_REFUSED(allocation) (count_and_refuse(__builtin_return_address(0)) ? NULL : (allocation))

/* NOLINTBEGIN(bugprone-reserved-identifier, readability-*): glibc's names. */
void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* old, size_t size);
void* __libc_memalign(size_t alignment, size_t size);

#pragma GCC visibility push(default)
void* malloc(size_t size) { return UNLESS_REFUSED(__libc_malloc(size)); }

void* calloc(size_t count, size_t size) { return UNLESS_REFUSED(__libc_calloc(count, size)); }

void* realloc(void* old, size_t size) { return UNLESS_REFUSED(__libc_realloc(old, size)); }

void* aligned_alloc(size_t alignment, size_t size) {
  return UNLESS_REFUSED(__libc_memalign(alignment, size));
}

int posix_memalign(void** result, size_t alignment, size_t size) {
  *result = UNLESS_REFUSED(__libc_memalign(alignment, size));
  return *result != NULL ? 0 : ENOMEM;
}
#pragma GCC visibility pop
/* NOLINTEND(bugprone-reserved-identifier, readability-*) */
#endif
