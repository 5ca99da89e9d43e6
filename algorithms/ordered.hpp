// Reductions along the fixed tree, for other algorithms to use. ordered.cpp describes the tree.
#pragma once

#include <span>

#include "coll_base/plan.hpp"
#include "coll_base/task.hpp"

namespace tutti::algorithms {

/// Either bytes that are there once the receive with that ticket has ended, or a message that is yet to be
/// received from `sender`.
struct Operand {
  Region bytes{};
  Plan::Ticket ticket = 0;
  int sender = -1;
};

/// The result may be one of the operands.
void fold_in_order(Plan& plan, const Region& result, std::span<const Operand> operands);

/// Leaves the result in the output of the task's root. Messages that come through shared memory are best
/// reduced where they lie, and others if their receives are posted ahead.
void reduce_in_order(Plan& plan, const Task& task, int radix, bool posts_ahead);

}  // namespace tutti::algorithms
