#include "coll_base/profile/traffic.hpp"

namespace tutti::profile {

void add_traffic(const Schedule& schedule, std::span<const std::uint32_t> job_ranks,
                 std::vector<Flow>& flows) {
  const Site& site = schedule.site();
  const int node = site.layout->seat_of(site.rank).node;
  Plan spare;
  for (std::uint64_t segment = 0; segment < schedule.segments();) {
    const Plan& plan = schedule.plan(segment++, spare);
    std::uint64_t runs = 1;
    // Full segments share one stored plan.
    for (; &plan != &spare && segment < schedule.segments() && &schedule.plan(segment, spare) == &plan;
         ++segment)
      ++runs;

    const auto add = [&](int peer, Bytes bytes) {
      flows.push_back({job_ranks[site.rank], job_ranks[peer], bytes * runs, runs});
    };
    for (const Step& step : plan.steps) {
      if (step.action == Action::send) add(step.peer, step.bytes);
      if (step.action != Action::publish) continue;
      for (const Piece& piece : plan.publications[step.peer].pieces) {
        for (const int reader : piece.readers) add(site.layout->member(node, reader), piece.bytes);
      }
    }
    if (flows.size() > 2 * job_ranks.size()) combine_flows(flows);
  }
}

}  // namespace tutti::profile
