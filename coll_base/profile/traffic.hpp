// What one call sends, read off its plans, so that running it need count nothing.
#pragma once

#include <span>
#include <vector>

#include "coll_base/profile/matrix.hpp"
#include "coll_base/schedule.hpp"

namespace tutti::profile {

/// Adds the messages and shared-memory pieces of the schedule's rank. `job_ranks` translates the ranks of the
/// communicator. A pair may come more than once, but the flows stay few even with many segments.
void add_traffic(const Schedule& schedule, std::span<const std::uint32_t> job_ranks,
                 std::vector<Flow>& flows);

}  // namespace tutti::profile
