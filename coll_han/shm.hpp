// The algorithms that use shared memory without `han`.
#pragma once

#include "coll_han/node_stage.hpp"

namespace tutti::han {

void shm(PlanBuilder& plan, const Task& task);
/// allreduce and reduce: each rank reduces a share of the vector.
void shm_split(PlanBuilder& plan, const Task& task);
/// allgather(v), gather, scatter and reduce_scatter(_block), through one rank.
void shm_tree(PlanBuilder& plan, const Task& task);
/// scan and exscan, from group to group. It also serves several nodes.
void node_chain(PlanBuilder& plan, const Task& task);

/// The prefix reduction among the node's members.
void scan_on_node(PlanBuilder& plan, NodeStage& node, const Task& task);

}  // namespace tutti::han
