#include "host/profile.h"

#include <dlfcn.h>
#include <link.h>

#include "host/compat.h"

#include "ompi/mca/coll/base/coll_tags.h"
#include "ompi/mca/hook/base/base.h"
#include "opal/mca/patcher/base/base.h"

static void (*on_finalize)(void* owner);
static void* finalize_owner;

static int delete_attribute(MPI_Comm comm, int key, void* value, void* state) {
  (void)comm;
  (void)key;
  (void)value;
  (void)state;
  on_finalize(finalize_owner);
  return MPI_SUCCESS;
}

/* MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF, the oldest last. */
static void set_attribute(int argc, char** argv, int requested, int* provided) {
  (void)argc;
  (void)argv;
  (void)requested;
  (void)provided;
  int key = MPI_KEYVAL_INVALID;
  PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, delete_attribute, &key, NULL);
  PMPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
  PMPI_Comm_free_keyval(&key);
}

/* A hook, since MPI_Init may come after a session on some ranks, and all of them must take part. */
static ompi_hook_base_component_t hooks = {.hookm_mpi_init_bottom = set_attribute};

void tutti_host_watch_finalize(void (*finish)(void* owner), void* owner) {
  on_finalize = finish;
  finalize_owner = owner;
  ompi_hook_base_register_callbacks(&hooks);
}

void tutti_host_unwatch_finalize(void) { ompi_hook_base_deregister_callbacks(&hooks); }

/* To the stock components, these look like one last gatherv. */
bool tutti_host_send_to(uint32_t rank, const void* data, size_t size) {
  return MCA_PML_CALL(send(data, size, MPI_BYTE, (int)rank, MCA_COLL_BASE_TAG_GATHERV,
                           MCA_PML_BASE_SEND_STANDARD, MPI_COMM_WORLD)) == OMPI_SUCCESS;
}

bool tutti_host_receive_from(uint32_t rank, void* data, size_t size) {
  return MCA_PML_CALL(recv(data, size, MPI_BYTE, (int)rank, MCA_COLL_BASE_TAG_GATHERV, MPI_COMM_WORLD,
                           MPI_STATUS_IGNORE)) == OMPI_SUCCESS;
}

static void (*_Atomic on_control)(int level);

static int control_profiling(int level) {
  void (*const control)(int) = on_control;
  if (control != nullptr) control(level);
  return MPI_SUCCESS;
}

/* Open MPI's own MPI_Pcontrol does nothing, and a component is loaded too late to stand in for it. So its
 * start is overwritten with a jump, by the means with which Open MPI watches munmap. */
void tutti_host_watch_pcontrol(void (*control)(int level)) {
  enum { LONGEST_JUMP = 32 };
  static bool is_patched;
  on_control = control;
  Dl_info place;
  const ElfW(Sym)* symbol = nullptr;
  if (control == nullptr || is_patched || !dladdr1(PMPI_Pcontrol, &place, (void**)&symbol, RTLD_DL_SYMENT) ||
      symbol == nullptr || symbol->st_size < LONGEST_JUMP) {
    return;
  }
  if (opal_patcher->patch_address == nullptr &&
      mca_base_framework_open(&opal_patcher_base_framework, 0) == OPAL_SUCCESS)
    opal_patcher_base_select();
  is_patched =
      opal_patcher->patch_address != nullptr &&
      opal_patcher->patch_address((uintptr_t)PMPI_Pcontrol, (uintptr_t)control_profiling) == OPAL_SUCCESS;
}

uint32_t tutti_host_job_id(void) { return OPAL_PROC_MY_NAME.jobid; }

bool tutti_host_is_spawned(void) { return getenv("OMPI_PARENT_PORT") != NULL; }
