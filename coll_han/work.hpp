// The cost model in closed form. `auto` needs its starting choice at a call, at once and for any number of
// ranks, where verify/cost.hpp would replay the plans of all of them.
#pragma once

#include <algorithm>

#include "coll_base/machine.hpp"

namespace tutti::han {

/// What one call comes to. Counts are those of the busiest rank, core or link, unless they say `all`.
struct Work {
  // Between nodes.
  double rounds = 0;
  double messages = 0;  ///< sent and received
  double all_messages = 0;
  double link_bytes = 0;
  double all_link_bytes = 0;
  // On a node.
  double hops = 0;
  double envelopes = 0;
  double pulls = 0;
  double copied_bytes = 0;  ///< or reduced
  double all_copied_bytes = 0;

  double seconds_on(const Machine& machine) const {
    // A core fetches several lines at a time.
    constexpr double overlapping_envelopes = 4;
    const double between =
        rounds * machine.link_latency + messages * machine.message_overhead +
        all_messages * machine.switch_gap +
        std::max(link_bytes / machine.link_bandwidth, all_link_bytes / machine.switch_bandwidth);
    return between + (hops + envelopes / overlapping_envelopes) * machine.flag_latency +
           pulls * machine.pull_overhead +
           std::max(copied_bytes / machine.copy_bandwidth, all_copied_bytes / machine.memory_bandwidth);
  }
};

/// A tree, or an exchange, among so many members, of whom `radix` meet in a round.
struct Fan {
  Fan(int members, int radix) {
    for (std::int64_t stride = 1; stride < members; stride *= radix) {
      ++rounds;
      partners += static_cast<double>(std::min<std::int64_t>((members - 1) / stride, radix - 1));
    }
  }

  double rounds = 0;
  double partners = 0;  ///< of the busiest member, in all rounds
};

}  // namespace tutti::han
