#pragma once

#include <atomic>

#include "engine/support.hpp"
#include "host/counters.h"

namespace tutti::engine {

/// Counts a call for MPI_T. It runs in every call, with or without a profile.
inline void count_call(Collective collective, Bytes bytes) {
  const auto add = [](std::atomic_ref<unsigned long long> counter, Bytes amount) {
    // A locked instruction would cost more than the rest of the look-up.
    if (threads_enabled) {
      counter.fetch_add(amount, std::memory_order_relaxed);
    } else {
      counter.store(counter.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
    }
  };
  tutti_counters& counters = tutti_host_counters[index_of(collective)];
  add(std::atomic_ref(counters.calls), 1);
  add(std::atomic_ref(counters.bytes), bytes);
}

}  // namespace tutti::engine
