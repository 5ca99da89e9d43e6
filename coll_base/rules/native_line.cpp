#include "coll_base/rules/native_line.hpp"

#include <algorithm>
#include <format>

#include "coll_base/rules/words.hpp"

namespace tutti {
namespace {

void append_names(Collective collective, Level level, std::vector<std::string_view>& names) {
  for (const Algorithm& algorithm : algorithms_of(collective)) {
    if (algorithm.levels.contains(level) &&
        std::find(names.begin(), names.end(), algorithm.name) == names.end()) {
      names.push_back(algorithm.name);
    }
  }
}

class Expander {
 public:
  Expander(NativeLine line, Reading& reading)
      : line_(std::move(line)),
        reading_(reading),
        name_(normal_name(line_.algorithm)),
        conditions_(std::make_shared<const Conditions>(std::move(line_.conditions))) {}

  void expand() {
    for (const Level level : all_levels) {
      if (!line_.levels.contains(level)) continue;
      const std::size_t before = found_;
      for (const Collective collective : all_collectives) expand(collective, level);
      if (line_.every_collective && found_ == before) report_unknown_everywhere(level);
    }
    if (found_ > 0) warn_of_ignored_parameters();
  }

 private:
  void expand(Collective collective, Level level) {
    const NativeLine::Target& target = line_.targets[index_of(collective)];
    const bool named = !target.modes.empty();
    if (!named && !line_.every_collective) return;
    const bool size_is_known = line_.size_key.empty() || has_common_size(collective);
    if (named && !size_is_known) {
      reading_.error(line_.size_key, "{} has no size that all ranks know; give it a rule without {}",
                     name_of(collective), quote(line_.size_key));
    }
    const Algorithm* algorithm = find_algorithm(collective, level, name_);
    if (named && algorithm == nullptr) {
      reading_.error(line_.algorithm, "{}", explain_unknown_algorithm(collective, level, line_.algorithm));
    }
    if (algorithm == nullptr || !size_is_known) return;
    ++found_;

    Rule rule{algorithm, parameters_for(*algorithm), level, {}, conditions_, {}, line_.cpus};
    for (const Mode mode : all_modes) {
      if (line_.modes.contains(mode) && (line_.every_collective || target.modes.contains(mode))) {
        rule.modes.insert(mode);
      }
    }
    if (rule.modes.empty()) {
      reading_.warning(target.name, "this rule can never apply: 'mode' leaves out {}", quote(target.name));
    } else {
      reading_.add(std::move(rule), line_.text);
    }
  }

  Parameters parameters_for(const Algorithm& algorithm) {
    Parameters parameters = algorithm.presets();
    for (const ParameterSpec& spec : algorithm.parameters) {
      const auto& setting = line_.settings[index_of(spec.parameter)];
      if (!setting) continue;
      taken_.insert(spec.parameter);
      parameters[spec.parameter] = setting->value;
      if ((setting->value < spec.least || setting->value > spec.most) && !refused_.contains(spec.parameter)) {
        refused_.insert(spec.parameter);
        reading_.error(setting->text, "{} of {} must be from {} to {}", name_of(spec.parameter),
                       algorithm.name, spec.least,
                       is_size(spec.parameter) ? spell_size(spec.most) : std::to_string(spec.most));
      }
    }
    return parameters;
  }

  void report_unknown_everywhere(Level level) {
    std::vector<std::string_view> names;
    for (const Collective collective : all_collectives) {
      if (line_.size_key.empty() || has_common_size(collective)) append_names(collective, level, names);
    }
    reading_.error(line_.algorithm, "no collective has an algorithm {} at level={}; {}",
                   quote(line_.algorithm), name_of(level), suggest(line_.algorithm, names));
  }

  void warn_of_ignored_parameters() {
    for (const Parameter parameter : all_parameters) {
      const auto& setting = line_.settings[index_of(parameter)];
      if (setting && !taken_.contains(parameter)) {
        reading_.warning(setting->text, "{} ignores '{}'; 'tutti list' shows what it takes", name_,
                         name_of(parameter));
      }
    }
  }

  NativeLine line_;
  Reading& reading_;
  std::string name_;
  std::shared_ptr<const Conditions> conditions_;
  std::size_t found_ = 0;
  EnumSet<Parameter> taken_;
  EnumSet<Parameter> refused_;
};

}  // namespace

std::string explain_unknown_algorithm(Collective collective, Level level, std::string_view written) {
  std::vector<std::string_view> names;
  append_names(collective, level, names);
  if (names.empty()) return std::format("{} has no stage at level={}", name_of(collective), name_of(level));
  for (const Level other : all_levels) {
    if (find_algorithm(collective, other, normal_name(written)) != nullptr) {
      return std::format("{} of {} is for level={}, not level={}; {}", quote(written), name_of(collective),
                         name_of(other), name_of(level), suggest("", names));
    }
  }
  for (const Algorithm& algorithm : algorithms_of(collective)) {
    if (algorithm.tuned.id != 0 && std::to_string(algorithm.tuned.id) == written) {
      return std::format("algorithms go by name here; did you mean '{}'?", algorithm.name);
    }
  }
  return std::format("{} has no algorithm {}; {}", name_of(collective), quote(written),
                     suggest(written, names));
}

void add_rules(NativeLine line, Reading& reading) { Expander(std::move(line), reading).expand(); }

}  // namespace tutti
