#include "host/search_path.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "opal_config.h"

#include "opal/constants.h"
#include "opal/mca/base/base.h"
#include "opal/runtime/opal.h"

/* From the libopen-pal of whichever libmpi was loaded. Linking it would bring in a second one beside that. */
#define FROM_OPAL(name) ((typeof(&(name)))dlsym(RTLD_DEFAULT, #name))

enum { longest_path = 1 << 16 };

static int write_search_path(int descriptor) {
  char* const* path = nullptr;
  if (FROM_OPAL(opal_init_util)(nullptr, nullptr) != OPAL_SUCCESS) return 1;
  const int index = FROM_OPAL(mca_base_var_find)("opal", "mca", "base", "component_path");
  if (FROM_OPAL(mca_base_var_get_value)(index, &path, nullptr, nullptr) != OPAL_SUCCESS || *path == nullptr)
    return 1;
  const char* own_folder = *FROM_OPAL(mca_base_system_default_path);
  const char* separator = "";
  for (const char* folder = strtok(*path, ":"); folder != nullptr; folder = strtok(nullptr, ":")) {
    /* The program may use another Open MPI, which would crash on this one's components. */
    dprintf(descriptor, "%s%s", separator, strcmp(folder, own_folder) == 0 ? "SYSTEM_DEFAULT" : folder);
    separator = ":";
  }
  return 0;
}

/* Open MPI reads the path once per process, so a child asks. */
char* tutti_host_search_path(void) {
  int ends[2];
  if (pipe(ends) != 0) return nullptr;
  const pid_t child = fork();
  if (child == 0) _exit(write_search_path(ends[1]));
  close(ends[1]);
  char* path = calloc(longest_path + 1, 1);
  size_t length = 0;
  ssize_t received = 0;
  while (path != nullptr && (received = read(ends[0], path + length, longest_path - length)) > 0)
    length += received;
  close(ends[0]);
  if (child > 0) waitpid(child, nullptr, 0);
  if (length > 0) return path;
  free(path);
  return nullptr;
}
