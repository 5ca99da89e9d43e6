#include "host/search_path.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "opal_config.h"

#include "opal/constants.h"
#include "opal/mca/base/mca_base_var.h"
#include "opal/runtime/opal.h"

enum { longest_path = 1 << 16 };

static int write_search_path(int descriptor) {
  const char* const* path = NULL;
  if (opal_init_util(NULL, NULL) != OPAL_SUCCESS) return 1;
  const int index = mca_base_var_find("opal", "mca", "base", "component_path");
  if (mca_base_var_get_value(index, &path, NULL, NULL) != OPAL_SUCCESS || *path == NULL) return 1;
  return write(descriptor, *path, strlen(*path)) < 0;
}

/* Open MPI reads the path once per process, so a child asks. */
char* tutti_host_search_path(void) {
  int ends[2];
  if (pipe(ends) != 0) return NULL;
  const pid_t child = fork();
  if (child == 0) _exit(write_search_path(ends[1]));
  close(ends[1]);
  char* path = calloc(longest_path + 1, 1);
  size_t length = 0;
  ssize_t received = 0;
  while (path != NULL && (received = read(ends[0], path + length, longest_path - length)) > 0)
    length += received;
  close(ends[0]);
  if (child > 0) waitpid(child, NULL, 0);
  if (length > 0) return path;
  free(path);
  return NULL;
}
