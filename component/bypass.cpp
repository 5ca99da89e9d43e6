#include "component/bypass.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <format>
#include <vector>

#include "coll_base/join.hpp"
#include "component/host_text.hpp"
#include "host/host.h"
#include "host/start_up.h"

namespace tutti::component {
namespace {

using Names = std::vector<std::string>;

void note_rival(void* settings, const char* component, int priority) {
  static_cast<Names*>(settings)->push_back(std::format("coll_{}_priority={}", component, priority));
}

void note_han_setting(void* settings, const char* name) {
  // Tutti follows these, or they choose no algorithm.
  constexpr std::array<std::string_view, 6> harmless{"dump_dynamic_rules",     "dynamic_rules_filename",
                                                     "max_dynamic_errors",     "priority",
                                                     "use_dynamic_file_rules", "verbose"};
  if (!std::ranges::contains(harmless, name))
    static_cast<Names*>(settings)->push_back(std::format("coll_han_{}", name));
}

}  // namespace

std::string describe_rivals(int own_priority) {
  Names settings;
  tutti_host_list_rivals(note_rival, &settings);
  if (settings.empty()) return {};
  return std::format(
      "tutti: {} {} coll_tutti_priority={}, so Tutti's rules do not apply to the collectives that {}. Give "
      "Tutti "
      "the higher priority, or turn it off with --mca coll ^tutti.\n",
      join(settings, " and "), settings.size() == 1 ? "outranks" : "outrank", own_priority,
      settings.size() == 1 ? "this component serves" : "these components serve");
}

std::string describe_han_settings(int own_priority) {
  const HostText han_priority(tutti_host_setting("han", "priority"));
  if (han_priority && std::strtol(han_priority.get(), nullptr, 10) >= own_priority) return {};
  Names settings;
  tutti_host_list_settings("han", note_han_setting, &settings);
  if (settings.empty()) return {};
  return std::format(
      "tutti: warning: Tutti's algorithms do not follow {}. Steer them with rules instead, such as "
      "'bcast -> han segment=64K; bcast level=inter -> binomial'.\n",
      join(settings, ", "));
}

}  // namespace tutti::component
