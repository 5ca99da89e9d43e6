/* Debian's Open MPI 5.0 leaves this header out. Its other headers need pthreads' types and this function. */
#pragma once

#include <pthread.h>
#include <sched.h>
#include <signal.h>

static inline void opal_thread_yield(void) { sched_yield(); }
