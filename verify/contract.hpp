// What MPI promises for each collective, stated without reference to any algorithm.
#pragma once

#include <vector>

#include "verify/memory.hpp"
#include "verify/workload.hpp"

namespace tutti::verify {

/// A block of the output must hold the ranks `first` to `last`, from `origin` in their buffers.
struct Promise {
  Block block;
  int first;
  int last;
  Offset origin;
};

/// One rank's buffers before a call, and its output afterwards.
struct Contract {
  Memory input;
  Memory output;
  std::vector<Promise> promises;
  /// Room that a receive may name, and that must stay as it is.
  std::vector<Block> gaps;
};

/// `calls` has every rank's view.
Contract contract_of(const std::vector<const Call*>& calls, int rank);

/// Returns the promised blocks, or throws a Fault that names the first wrong byte.
Data check_promises(Contract& contract, Terms& terms, bool in_rank_order);

}  // namespace tutti::verify
