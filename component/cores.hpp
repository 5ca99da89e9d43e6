// The processor time that a process may use, and whether it has to share it.
#pragma once

#include <sched.h>

#include <array>
#include <cstdint>
#include <span>

namespace tutti::component {

struct Cores {
  /// A control group's limit on all of its processes together.
  struct Quota {
    std::uint32_t group = 0;  ///< the inode of its folder
    std::uint32_t cores = 0;  ///< 0 where there is no limit
  };

  cpu_set_t allowed{};  ///< by the cpuset and by affinity
  std::array<Quota, 4> quotas{};
};

Cores own_cores();

/// Whether a process has to take turns with others of `node`, which includes it.
bool is_crowded(const Cores& own, std::span<const Cores> node);

}  // namespace tutti::component
