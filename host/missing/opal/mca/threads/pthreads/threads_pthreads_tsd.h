/* Debian's Open MPI 5.0 leaves this header out. Its other headers need these names for pthreads' own. */
#pragma once

#include <pthread.h>

typedef pthread_key_t opal_tsd_key_t;

static inline int opal_tsd_get(opal_tsd_key_t key, void** value) {
  *value = pthread_getspecific(key);
  return 0;
}
