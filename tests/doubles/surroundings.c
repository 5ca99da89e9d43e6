/* Preloaded, this plays the process's surroundings.
 *
 * COUNT_PMIX     prints at exit how many times Tutti has asked PMIx for a value
 * PMIX_TIMES_OUT the rank whose values PMIx fails to give to Tutti
 * YAMA           a folder; enforces ptrace_scope=1, where siblings need PR_SET_PTRACER to read each other */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pmix.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static int requests;

pmix_status_t PMIx_Get(const pmix_proc_t* process, const char key[], const pmix_info_t info[], size_t count,
                       pmix_value_t** value) {
  if (key != NULL && strncmp(key, "tutti.", strlen("tutti.")) == 0) {
    ++requests;
    const char* victim = getenv("PMIX_TIMES_OUT");
    if (victim != NULL && strtoul(victim, NULL, 10) == process->rank) return PMIX_ERR_TIMEOUT;
  }
  /* Open MPI may have loaded the library out of RTLD_NEXT's sight. */
  const typeof(&PMIx_Get) real = dlsym(dlopen("libpmix.so.2", RTLD_LAZY | RTLD_NOLOAD), "PMIx_Get");
  return real(process, key, info, count, value);
}

[[gnu::destructor]] static void print_requests(void) {
  if (getenv("COUNT_PMIX") != NULL && requests > 0) printf("%d PMIx requests\n", requests);
}

static int open_permission(pid_t process, int flags) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%d", getenv("YAMA"), process);
  return close(open(path, flags, 0600));
}

int prctl(int option, ...) {
  unsigned long words[4];
  va_list list;
  va_start(list);
  for (int i = 0; i < 4; ++i) words[i] = va_arg(list, unsigned long);
  va_end(list);
  if (getenv("YAMA") != NULL && option == PR_SET_PTRACER && words[0] == PR_SET_PTRACER_ANY)
    open_permission(getpid(), O_CREAT | O_WRONLY);
  return (int)syscall(SYS_prctl, option, words[0], words[1], words[2], words[3]);
}

ssize_t process_vm_readv(pid_t process, const struct iovec* local, unsigned long local_count,
                         const struct iovec* remote, unsigned long remote_count, unsigned long flags) {
  if (getenv("YAMA") != NULL) {
    const bool is_allowed = open_permission(process, O_RDONLY) == 0;
    printf("Yama %s a read\n", is_allowed ? "allowed" : "refused");
    errno = EPERM;
    if (!is_allowed) return -1;
  }
  return syscall(SYS_process_vm_readv, process, local, local_count, remote, remote_count, flags);
}
