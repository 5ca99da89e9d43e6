// The hierarchical algorithms.
#pragma once

#include <cstdint>
#include <vector>

#include "coll_han/hierarchy.hpp"

namespace tutti::han {

void han(PlanBuilder& plan, const Task& task);

// aggregate.cpp
void han_alltoall(PlanBuilder& plan, const Task& task, Hierarchy& hierarchy);
void han_gather_or_scatter(PlanBuilder& plan, const Task& task, Hierarchy& hierarchy);
/// The sizes of this rank's aggregated blocks, for the collectives in which its node cannot know them.
std::vector<std::uint32_t> counts_to_share(const Call& call, const Rule& han);
/// Whose sizes this rank needs.
Members members_to_count(const Schedule& schedule);
void share_counts(PlanBuilder& plan, const Task& task);

}  // namespace tutti::han
