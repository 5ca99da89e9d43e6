/* Debian's Open MPI 5.0 leaves this header out. Tutti needs nothing from it but pthreads' types. */
#pragma once

#include <pthread.h>
#include <signal.h>
