// What the cost model knows of a machine.
#pragma once

#include <array>
#include <limits>

#include "coll_base/collective.hpp"

namespace tutti {

/// Seconds, and bytes per second. The presets describe a 100 Gbit/s cluster of two-socket servers.
struct Machine {
  double link_latency = 1.5e-6;
  double link_bandwidth = 12.5e9;  ///< of one node, in each direction
  double link_gap = 20e-9;         ///< between two messages through one node's adapter
  double switch_bandwidth = std::numeric_limits<double>::infinity();  ///< of all links together
  double switch_gap = 0;                                              ///< between two messages on any links
  double message_overhead = 0.2e-6;  ///< on the core, to start a send or a receive
  Bytes eager_limit = 8192;          ///< a longer message waits for its receive, and for a round trip
  double flag_latency = 0.15e-6;     ///< for a core to fetch a cache line that another has written
  double flag_gap = 10e-9;           ///< between two cores that fetch the same line
  double copy_bandwidth = 8e9;       ///< of one core
  double reduce_bandwidth = 6e9;     ///< of one core, in bytes of the result
  double memory_bandwidth = 100e9;   ///< of all a node's cores together
  double pull_overhead = 1e-6;       ///< for the system call of a single copy
};

/// The real machine is not known, so these stand for the extremes: a fast fabric, a slow network, and
/// ranks that share their switch or their cores, where a flag is no quicker than a message.
inline constexpr std::array<Machine, 3> extreme_machines{
    {{},
     {.link_latency = 30e-6, .link_bandwidth = 0.1e9, .message_overhead = 2e-6, .eager_limit = 64 << 10},
     {.link_latency = 10e-6,
      .switch_bandwidth = 8e9,
      .switch_gap = 5e-6,
      .message_overhead = 2e-6,
      .eager_limit = 64 << 10,
      .flag_latency = 5e-6,
      .memory_bandwidth = 8e9}}};

}  // namespace tutti
