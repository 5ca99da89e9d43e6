#include "coll_base/rules/sources.hpp"

#include "coll_base/rules/files.hpp"
#include "coll_base/rules/writer.hpp"

namespace tutti {

JobRules load_job_rules(const SettingLookup& lookup) {
  JobRules job;
  const auto append = [&job](const LoadedRules& loaded, const std::string& description) {
    job.loaded.rules.insert(job.loaded.rules.end(), loaded.rules.begin(), loaded.rules.end());
    job.loaded.messages += loaded.messages;
    job.loaded.has_errors |= loaded.has_errors;
    job.sources.push_back({description, std::hash<std::string>{}(write_native(loaded.rules))});
    job.has_native_rules = true;
  };
  if (const auto text = lookup("tutti", "rules")) append(load_inline_rules(*text, "coll_tutti_rules"), *text);
  if (const auto path = lookup("tutti", "rules_filename"))
    append(load_rule_file(*path), "rule file " + *path);
  if (const auto path = lookup("tuned", "dynamic_rules_filename")) {
    append(load_rule_file(*path), "rule file " + *path);
    job.hidden_from.emplace_back("tuned");
  }
  return job;
}

}  // namespace tutti
