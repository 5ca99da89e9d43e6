#include "component/stop.hpp"

#include <format>
#include <print>
#include <thread>
#include <vector>

#include "coll_base/join.hpp"
#include "host/host.h"

namespace tutti::component {

std::string spell_ranks(std::span<const std::uint32_t> ranks) {
  constexpr std::size_t most_listed = 8;
  std::vector<std::string> runs;
  std::size_t first = 0;
  for (std::size_t last = 0; first < ranks.size() && runs.size() < most_listed; first = ++last) {
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    runs.push_back(first == last ? std::to_string(ranks[first])
                                 : std::format("{}-{}", ranks[first], ranks[last]));
  }
  if (first < ranks.size()) runs.push_back(std::format("and {} more", ranks.size() - first));
  return std::format("rank{} {}", ranks.size() == 1 ? "" : "s", join(runs, ", "));
}

void stop_job(std::chrono::milliseconds delay, const std::function<std::string()>& message) {
  std::this_thread::sleep_for(delay);
  std::print(stderr, "{}tutti: stopping the job.\n", message());
  // The launcher needs a moment to forward the message.
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  tutti_host_stop_job();
}

}  // namespace tutti::component
