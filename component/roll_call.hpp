// Finds the node of every rank, and that all ranks are alike, without reading every card.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "component/card.hpp"

namespace tutti::component {

/// The node id of each rank of the job.
using NodeIds = std::vector<std::uint64_t>;

/// Every process calls this while MPI_Init sets up MPI_COMM_WORLD. All of them get nothing if any one lacks
/// Tutti, has other rules or another processor, or does not answer roll calls.
std::optional<NodeIds> call_roll(const tutti_host_process& process, CardReader& cards);

}  // namespace tutti::component
