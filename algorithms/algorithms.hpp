// The algorithms that others are composed of. The rest are known only through the catalogue.
#pragma once

#include "algorithms/entries.hpp"
#include "algorithms/tree.hpp"
#include "coll_base/plan.hpp"
#include "coll_base/task.hpp"

namespace tutti::algorithms {

using Write = void (*)(Plan&, const Task&);

// tree_collectives.cpp
void bcast_down(Plan& plan, const Task& task, const Tree& tree);
void reduce_up(Plan& plan, const Task& task, const Tree& tree);
void gather_up(Plan& plan, const Task& task, const Tree& tree);
void scatter_down(Plan& plan, const Task& task, const Tree& tree);
void signal_up(Plan& plan, const Task& task, const Tree& tree);
void signal_down(Plan& plan, const Task& task, const Tree& tree);

// direct.cpp
void allgather_direct(Plan& plan, const Task& task);
void reduce_scatter_pairwise(Plan& plan, const Task& task);
/// The inputs of an alltoall, copied aside if it is in place.
Blocks stable_inputs(Plan& plan, const Task& task);

// ring.cpp
void allgather_ring(Plan& plan, const Task& task);
void reduce_scatter_ring(Plan& plan, const Task& task);
/// One round of an allgather: sends blocks to one member and receives blocks from another.
void pass_blocks(Plan& plan, const Task& task, int to, const Region& sent, int from, const Region& received);

// circulant.cpp
void allgather_bruck(Plan& plan, const Task& task, int radix);
void allgather_circulant(Plan& plan, const Task& task);
void reduce_scatter_circulant(Plan& plan, const Task& task);

// recursive.cpp
void allreduce_exchange(Plan& plan, const Task& task);
void allgather_doubling(Plan& plan, const Task& task);

// composed.cpp
void allreduce_through_root(Plan& plan, const Task& task, TreeShape shape);

/// Fixes an algorithm's trailing arguments, for the catalogue.
template <auto Run, auto... Arguments>
void with(Plan& plan, const Task& task) {
  Run(plan, task, Arguments...);
}

/// Cutting a vector into shares that are mostly empty only adds rounds. Like stock, such algorithms then turn
/// to one for short vectors, whose name is `instead`.
inline bool is_too_short_to_share(Plan& plan, const Task& task, int shares, std::string_view instead) {
  const Bytes element = task.collective == Collective::bcast ? sizeof(double) : task.unit;
  if (std::max(task.input.size(), task.output.size()) >= element * shares) return false;
  plan.note({instead, "the vector is too short to give each rank a share"});
  return true;
}

/// The radix parameter, or 2 for an algorithm without one.
inline int radix_of(const Task& task) { return std::max(task.count(Parameter::radix), 2); }

}  // namespace tutti::algorithms
