#include "component/rule_book.hpp"

#include <algorithm>
#include <ranges>

#include "component/host_text.hpp"
#include "engine/support.hpp"
#include "host/host.h"
#include "host/start_up.h"

namespace tutti::component {

const Selector& Edition::selector_for(const Shape& shape, Cpu cpu, bool is_reproducible) {
  const engine::Guard lock(mutex_);
  const std::tuple key{shape.nodes, shape.ppn, shape.ranks, shape.consecutive};
  if (const auto known = selectors_.find(key); known != selectors_.end()) return known->second;
  return selectors_.try_emplace(key, std::vector{&rules()}, shape, cpu, is_reproducible).first->second;
}

RuleBook::RuleBook()
    : loaded_(load_job_rules(watching_lookup())),
      first_(std::make_shared<Edition>(std::move(loaded_.loaded.rules))),
      current_(first_) {}

/// Open MPI tells nobody of a write, so the few numbers that the rules depend on are compared instead.
SettingLookup RuleBook::watching_lookup() {
  return [this](const std::string& component, const std::string& name) {
    const int handle = tutti_host_writable_setting(component.c_str(), name.c_str());
    if (handle >= 0) watched_.emplace_back(handle, tutti_host_read_setting(handle));
    const HostText value(tutti_host_setting(component.c_str(), name.c_str()));
    return value ? std::optional<std::string>(value.get()) : std::nullopt;
  };
}

std::shared_ptr<Edition> RuleBook::current_edition(LoadedRules& messages) {
  const engine::Guard lock(mutex_);
  const auto is_unchanged = [](const Watched& each) {
    return tutti_host_read_setting(each.handle) == each.value;
  };
  if (std::ranges::all_of(watched_, is_unchanged)) return current_;

  watched_.clear();
  LoadedRules forced = load_forced_rules(watching_lookup());
  // The files are not read again: they may have changed on some hosts.
  Rules rules = first_->rules();
  const auto first_forced = rules.begin() + static_cast<std::ptrdiff_t>(loaded_.first_forced);
  rules.insert_range(
      rules.erase(first_forced, first_forced + static_cast<std::ptrdiff_t>(loaded_.forced_count)),
      forced.rules);
  if (!loaded_.loaded.messages.contains(forced.messages)) {
    loaded_.loaded.messages += forced.messages;
    messages = std::move(forced);
  }
  return current_ = std::make_shared<Edition>(std::move(rules));
}

}  // namespace tutti::component
