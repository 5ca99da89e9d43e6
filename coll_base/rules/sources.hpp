// Gathers a job's rules from its settings, its files and the compiled-in defaults.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "coll_base/rules/rule.hpp"

namespace tutti {

/// rules/default.rules. It has a usable rule for every call at every level.
const Rules& default_rules();

struct LoadedRules {
  Rules rules;           ///< none from a source that has an error
  std::string messages;  ///< errors and warnings, ready to print
  bool has_errors = false;
};

/// Rules in the native language, such as the value of the `tutti_rules` info key.
LoadedRules load_inline_rules(std::string_view text, std::string_view source_name);

/// Equal for rules that decide alike, however they are spelled.
std::uint64_t checksum_of(const LoadedRules& loaded);

/// The value of the MCA parameter coll_COMPONENT_NAME, if the user has set it. Enumerations come as
/// numbers or as names.
using SettingLookup =
    std::function<std::optional<std::string>(const std::string& component, const std::string& name)>;

struct JobRules {
  LoadedRules loaded;  ///< without the defaults
  /// What each rank must agree on, one entry per source in use: "rule file site.rules (checksum 1f3a...)",
  /// "rule file site.rules (missing)". Only `identity` is compared, so equal rules may have different paths.
  struct Source {
    std::string description;
    std::uint64_t identity;
  };
  std::vector<Source> sources;
  /// The stock components ("tuned", "han") whose `dynamic_rules_filename` names a file that they would
  /// misread.
  std::vector<std::string> hidden_from;
  bool has_native_rules = false;
  /// Where the forced algorithms stand among the rules.
  std::size_t first_forced = 0;
  std::size_t forced_count = 0;
};

JobRules load_job_rules(const SettingLookup& lookup);
/// Only the forced algorithms.
LoadedRules load_forced_rules(const SettingLookup& lookup);

}  // namespace tutti
