/* Preloaded, it makes Open MPI look like another build of itself. $OTHER_BUILD is "patch" for the next patch
 * release, or names a class, which grows as it would with a configure option. */
#include <dlfcn.h>
#include <stdio.h>

#include "host/compat.h"

static bool is_next_patch(void) { return strcmp(getenv("OTHER_BUILD"), "patch") == 0; }

int PMPI_Get_library_version(char* version, int* resultlen) {
  *resultlen = snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "Open MPI v%d.%d.%d%s, package: a stand-in",
                        OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION, OMPI_RELEASE_VERSION + is_next_patch(),
                        OMPI_GREEK_VERSION);
  return MPI_SUCCESS;
}

[[gnu::constructor]] static void grow_class(void) {
  if (is_next_patch()) return;
  char name[100];
  snprintf(name, sizeof name, "%s_class", getenv("OTHER_BUILD"));
  ((opal_class_t*)dlsym(RTLD_DEFAULT, name))->cls_sizeof += 16;
}
