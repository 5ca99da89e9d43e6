/* Tells Open MPI's own nonblocking calls from the program's. */
#include "host/compat.h"

#include <dlfcn.h>
#include <stdatomic.h>

/* The program's calls all come through the binding, whether it is named MPI_ or PMPI_. */
static bool is_in_binding(const void* address) {
  Dl_info place;
  return dladdr(address, &place) != 0 && place.dli_sname != NULL &&
         strstr(place.dli_sname, "MPI_Iallreduce") != NULL;
}

bool tutti_host_is_open_mpis_own(const struct tutti_arguments* arguments, const void* caller) {
  if (arguments->receive.count != 1 || arguments->receive.type != MPI_INT) return false;
  if (arguments->op != MPI_MAX && arguments->op != MPI_MIN) return false;

  /* dladdr searches all symbols, and there are only a few callers. An entry is the address with the answer as
   * one more bit. */
  enum { MOST_CALLERS = 8 };
  static _Atomic uintptr_t known[MOST_CALLERS];
  for (int i = 0; i < MOST_CALLERS; ++i) {
    uintptr_t entry = atomic_load_explicit(&known[i], memory_order_relaxed);
    if (entry == 0) {
      entry = (uintptr_t)caller << 1 | !is_in_binding(caller);
      atomic_store_explicit(&known[i], entry, memory_order_relaxed);
    }
    if (entry >> 1 == (uintptr_t)caller) return entry & 1;
  }
  return !is_in_binding(caller);
}
