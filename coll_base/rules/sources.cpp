#include "coll_base/rules/sources.hpp"

#include <algorithm>
#include <format>
#include <iterator>

#include "coll_base/rules/forced.hpp"
#include "coll_base/rules/words.hpp"

namespace tutti {
namespace {

/// FNV-1a over what the rules say, leaving out where they stand.
class Checksum {
 public:
  explicit Checksum(const LoadedRules& loaded) {
    mix(loaded.has_errors ? 1 : 0);
    for (const Rule& rule : loaded.rules) {
      mix(rule.collective(), rule.level, rule.modes, *rule.conditions);
      for (const Cpu cpu : all_cpus) mix(rule.cpus.contains(cpu) ? 1 : 0);
      for (const char c : rule.algorithm->name) mix(static_cast<unsigned char>(c));
      for (const Parameter parameter : all_parameters) mix(rule.parameters[parameter]);
    }
  }

  void mix(Collective collective, Level level, EnumSet<Mode> modes, const Conditions& conditions) {
    mix(index_of(collective) * all_levels.size() + index_of(level));
    for (const Mode mode : all_modes) mix(modes.contains(mode) ? 1 : 0);
    for (const Key& key : condition_keys) {
      mix((conditions.*key.values).size());
      for (const Interval& interval : conditions.*key.values) {
        mix(interval.first);
        mix(interval.last);
      }
    }
  }
  std::uint64_t value() const { return value_; }

 private:
  void mix(std::uint64_t word) {
    do {
      value_ = (value_ ^ ((word & 0x7fU) | (word > 0x7f ? 0x80U : 0U))) * 0x100000001b3U;
      word >>= 7;
    } while (word != 0);
  }

  std::uint64_t value_ = 0xcbf29ce484222325U;
};

/// The default rules, cut down to the calls that a file leaves to them, so that later files do not get those.
void append_defaults(const LeftToDefaults& calls, Rules& rules) {
  for (const Rule& fallback : default_rules()) {
    if (fallback.collective() != calls.collective || fallback.level != calls.level) continue;
    Rule rule = fallback;
    rule.modes = {};
    for (const Mode mode : all_modes) {
      if (fallback.modes.contains(mode) && calls.modes.contains(mode)) rule.modes.insert(mode);
    }
    auto both = intersect(*fallback.conditions, *calls.conditions);
    if (rule.modes.empty() || !both) continue;
    rule.conditions = std::make_shared<const Conditions>(std::move(*both));
    rules.push_back(std::move(rule));
  }
}

class JobLoader {
 public:
  explicit JobLoader(const SettingLookup& lookup) : lookup_(lookup) {}

  JobRules load() {
    if (const auto text = setting("tutti", "rules")) {
      job_.has_native_rules = true;
      add(load_inline_rules(*text, "coll_tutti_rules"), "coll_tutti_rules=" + quote(*text));
    }
    job_.first_forced = job_.loaded.rules.size();
    add_forced();
    job_.forced_count = job_.loaded.rules.size() - job_.first_forced;
    // From Open MPI 5 on, HAN's file also comes before tuned's.
    add_file("tutti");
    add_file("han");
    add_file("libnbc");
    add_file("tuned");
    return std::move(job_);
  }

  LoadedRules load_forced() {
    add_forced();
    return std::move(job_.loaded);
  }

 private:
  void add_forced() {
    for (const Component component : {Component::tuned, Component::libnbc}) {
      for (ForcedAlgorithm& forced : load_forced_algorithms(component, lookup_)) {
        if (component == Component::tuned && is_switched_off("tuned", forced.setting)) continue;
        add(std::move(forced.loaded), std::move(forced.setting));
      }
    }
  }

  std::optional<std::string> setting(const std::string& component, const std::string& name) const {
    auto text = lookup_(component, name);
    return text && !text->empty() ? text : std::nullopt;
  }

  /// Stock's switch need not be on, but a site that has turned it off means it.
  bool is_switched_off(const std::string& component, std::string_view what) {
    if (component != "tuned" && component != "han") return false;
    const std::string name = component == "tuned" ? "use_dynamic_rules" : "use_dynamic_file_rules";
    constexpr std::array<std::string_view, 6> spellings_of_off{"0", "false", "f", "no", "n", "disabled"};
    if (!find_name<int>(spellings_of_off, normal_name(setting(component, name).value_or("")))) return false;
    job_.loaded.messages +=
        std::format("coll_{}_{}: warning: it is off, so {} is not used\n", component, name, what);
    return true;
  }

  void add(LoadedRules loaded, std::string description) {
    job_.sources.push_back({std::move(description), Checksum(loaded).value()});
    append(std::move(loaded));
  }

  void append(LoadedRules&& loaded) {
    std::move(loaded.rules.begin(), loaded.rules.end(), std::back_inserter(job_.loaded.rules));
    job_.loaded.messages += loaded.messages;
    job_.loaded.has_errors |= loaded.has_errors;
  }

  RuleFile load_file(const std::string& component, const std::string& path) const {
    ReadOptions options{std::nullopt, component == "libnbc", lookup_};
    if (component == "han") {
      options.format = Format::han;
      return load_rule_file(path, options);
    }
    const std::string owner(name_of(component_of(options)));
    // Tuned's format is for Tutti's file only if tuned has none of its own.
    const bool has_format = component == owner || !setting(owner, "dynamic_rules_filename");
    if (const auto text = has_format ? setting(owner, "dynamic_rules_fileformat") : std::nullopt) {
      constexpr std::array<Format, 3> formats{Format::classic, Format::nodes, Format::nodes_with_requests};
      const std::uint64_t number = parse_stock_number(*text).value_or(formats.size());
      if (number >= formats.size()) {
        return refused_file(
            std::format("coll_{}_dynamic_rules_fileformat", owner),
            std::format("found {}; expected 0 (classic), 1 (node-level) or 2 (node-level with request "
                        "limits)",
                        quote(*text)));
      }
      options.format = formats[number];
    }
    return load_rule_file(path, options);
  }

  void add_file(const std::string& component) {
    const auto path = setting(component, component == "tutti" ? "rules_filename" : "dynamic_rules_filename");
    if (!path) return;
    RuleFile file = load_file(component, *path);
    const bool is_native = file.format == Format::native;
    const bool stock_knows_it = file.format == (component == "han" ? Format::han : Format::classic);
    if ((component == "tuned" || component == "han") &&
        (!stock_knows_it || file.stock_misreads || file.has_errors)) {
      job_.hidden_from.push_back(component);
    }
    if (!is_native && is_switched_off(component, printable(*path))) return;
    job_.has_native_rules |= is_native;

    Checksum checksum(file);
    for (const LeftToDefaults& calls : file.left_to_defaults) {
      checksum.mix(calls.collective, calls.level, calls.modes, *calls.conditions);
    }
    // Several settings may name one file.
    const std::pair identity{*path, checksum.value()};
    if (std::find(files_.begin(), files_.end(), identity) != files_.end()) return;
    files_.push_back(identity);

    const std::string state = !file.format      ? "missing or unreadable"
                              : file.has_errors ? "has errors"
                                                : std::format("checksum {:016x}", checksum.value());
    job_.sources.push_back({std::format("rule file {} ({})", printable(*path), state), checksum.value()});
    keep_defaults_ahead_of(file.rules);
    std::move(file.left_to_defaults.begin(), file.left_to_defaults.end(),
              std::back_inserter(left_to_defaults_));
    append(std::move(file));
  }

  void keep_defaults_ahead_of(const Rules& later) {
    std::array<EnumSet<Collective>, all_modes.size()> named;
    for (const Rule& rule : later) {
      for (const Mode mode : all_modes) {
        if (rule.modes.contains(mode)) named[index_of(mode)].insert(rule.collective());
      }
    }
    std::erase_if(left_to_defaults_, [&](const LeftToDefaults& calls) {
      const bool is_contested = std::any_of(all_modes.begin(), all_modes.end(), [&](Mode mode) {
        return calls.modes.contains(mode) && named[index_of(mode)].contains(calls.collective);
      });
      if (is_contested) append_defaults(calls, job_.loaded.rules);
      return is_contested;
    });
  }

  const SettingLookup& lookup_;
  JobRules job_;
  std::vector<std::pair<std::string, std::uint64_t>> files_;
  std::vector<LeftToDefaults> left_to_defaults_;
};

}  // namespace

JobRules load_job_rules(const SettingLookup& lookup) { return JobLoader(lookup).load(); }

LoadedRules load_forced_rules(const SettingLookup& lookup) { return JobLoader(lookup).load_forced(); }

std::uint64_t checksum_of(const LoadedRules& loaded) { return Checksum(loaded).value(); }

}  // namespace tutti
