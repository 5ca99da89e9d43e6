#pragma once

#include <atomic>

#include "coll_base/collective.hpp"
#include "host/counters.h"

namespace tutti::observe {

/// Counts a call for MPI_T, under the engine's lock. It runs in every call, with or without a profile.
inline void count_call(Collective collective, Bytes bytes) {
  // A tool may read them at any time. A locked addition would cost more than the rest of a decision.
  const auto add = [](std::atomic_ref<unsigned long long> counter, Bytes amount) {
    counter.store(counter.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
  };
  tutti_counters& counters = tutti_host_counters[index_of(collective)];
  add(std::atomic_ref(counters.calls), 1);
  add(std::atomic_ref(counters.bytes), bytes);
}

}  // namespace tutti::observe
