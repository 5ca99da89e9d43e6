// The hierarchical algorithms.
#pragma once

#include "algorithms/entries.hpp"
#include "coll_han/hierarchy.hpp"

namespace tutti::han {

algorithms::Entries han_entries(Collective collective);

// aggregate.cpp
void han_alltoall(Plan& plan, const Task& task, Hierarchy& hierarchy);
void han_gather_or_scatter(Plan& plan, const Task& task, Hierarchy& hierarchy);

// bundles.cpp
inline constexpr int bundle_phases = 4;
void exchange_in_bundles(Plan& plan, const Task& task, Hierarchy& hierarchy);

}  // namespace tutti::han
