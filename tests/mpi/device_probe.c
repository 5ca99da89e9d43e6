/* A stand-in for a GPU's driver, behind Open MPI's accelerator interface. Its addresses fault when touched,
 * and their bytes lie elsewhere. */
#include "host/compat.h"
#include "tests/mpi/probes.h"

#include <sys/mman.h>

static char* addresses;
static char* contents;
static size_t length;

static bool is_pretended(const void* address) { return (uintptr_t)address - (uintptr_t)addresses < length; }

static void* resolve(const void* address) {
  return is_pretended(address) ? contents + ((const char*)address - addresses) : (void*)address;
}

void copy_pretended(void* target, const void* source, size_t size) {
  memmove(resolve(target), resolve(source), size);
}

#if OMPI_MAJOR_VERSION == 4
void* pretend_device_memory(size_t) { return nullptr; }
#else
#include "opal/mca/accelerator/base/base.h"

static int check_address(const void* address, int* device, uint64_t* flags) {
  *device = 0;
  *flags = 0;
  return is_pretended(address);
}

static int copy(int, int, void* target, const void* source, size_t size, opal_accelerator_transfer_type_t) {
  copy_pretended(target, source, size);
  return OPAL_SUCCESS;
}

static void name_accelerator(const char* name) {
  strcpy(opal_accelerator_base_selected_component.base_version.mca_component_name, name);
}

/* At the start of MPI_Finalize, or pml/ob1 would release streams that it has never made. */
static int stop_pretending(MPI_Comm, int, void*, void*) {
  name_accelerator("null");
  return MPI_SUCCESS;
}

void* pretend_device_memory(size_t size) {
  int key = 0;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, stop_pretending, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
  addresses = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  contents = malloc(length = size);
  name_accelerator("pretended");
  opal_accelerator.check_addr = check_address;
  opal_accelerator.mem_copy = opal_accelerator.mem_move = copy;
  return addresses;
}
#endif
