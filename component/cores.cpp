#include "component/cores.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <string>

namespace tutti::component {
namespace {

namespace fs = std::filesystem;

Cores::Quota quota_of(const fs::path& group) {
  // Without a limit, version 2 of control groups writes "max" and version 1 writes -1.
  std::int64_t time = 0;
  std::int64_t period = 0;
  if (!(std::ifstream(group / "cpu.max") >> time >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> time;
    if (time > 0) std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  struct stat folder{};
  if (time <= 0 || period <= 0 || stat(group.c_str(), &folder) != 0) return {};
  return {static_cast<std::uint32_t>(folder.st_ino),
          static_cast<std::uint32_t>((time + period - 1) / period)};
}

/// Those of the process's control group and of the groups around it.
auto own_quotas() {
  decltype(Cores::quotas) quotas{};
  std::size_t found = 0;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    if (!controllers.empty() && !(',' + controllers + ',').contains(",cpu,")) continue;
    const fs::path root = fs::path("/sys/fs/cgroup") / controllers;
    for (fs::path group = fs::path(path).relative_path(); found < quotas.size();
         group = group.parent_path()) {
      if (const Cores::Quota quota = quota_of(root / group); quota.cores > 0) quotas[found++] = quota;
      if (group.empty()) break;
    }
  }
  return quotas;
}

bool lacks_cores(const cpu_set_t& own, std::span<const Cores> node) {
  int confined = 0;  // to this process's cores, or to some of them
  int overlapping = 0;
  cpu_set_t reach = own;  // of those that overlap
  for (const Cores& other : node) {
    cpu_set_t common;
    CPU_AND(&common, &own, &other.allowed);
    if (CPU_COUNT(&common) == 0) continue;
    if (CPU_EQUAL(&common, &other.allowed)) ++confined;
    ++overlapping;
    CPU_OR(&reach, &reach, &other.allowed);
  }
  return confined > CPU_COUNT(&own) || overlapping > CPU_COUNT(&reach);
}

}  // namespace

Cores own_cores() {
  Cores cores{.quotas = own_quotas()};
  // It fails only on a machine with more processors than the set can hold.
  if (sched_getaffinity(0, sizeof cores.allowed, &cores.allowed) != 0)
    std::memset(&cores.allowed, 0xff, sizeof cores.allowed);
  return cores;
}

bool is_crowded(const Cores& own, std::span<const Cores> node) {
  const auto is_exceeded = [&](const Cores::Quota& quota) {
    return quota.cores > 0 && std::ranges::count_if(node, [&](const Cores& other) {
                                return std::ranges::contains(other.quotas, quota.group, &Cores::Quota::group);
                              }) > quota.cores;
  };
  return lacks_cores(own.allowed, node) || std::ranges::any_of(own.quotas, is_exceeded);
}

}  // namespace tutti::component
