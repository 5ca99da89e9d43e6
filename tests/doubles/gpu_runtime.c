/* A stand-in for ROCm: a library of its name, without any GPU behind it. Its device file seems to exist if
 * $HAS_GPU is set, and not otherwise. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

[[gnu::visibility("default")]] int access(const char* path, int mode) {
  if (strcmp(path, "/dev/kfd") == 0) path = getenv("HAS_GPU") != nullptr ? "/dev/null" : "";
  return faccessat(AT_FDCWD, path, mode, 0);
}
