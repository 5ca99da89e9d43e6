#include "coll_base/rules/forced.hpp"

#include <format>

#include "coll_base/rules/native_line.hpp"
#include "coll_base/rules/words.hpp"

namespace tutti {
namespace {

class ForcedReader {
 public:
  ForcedReader(Component component, Collective collective, const SettingLookup& lookup)
      : component_(component),
        collective_(collective),
        lookup_(lookup),
        stem_(std::format("{}{}_algorithm", component == Component::libnbc ? "i" : "", name_of(collective))) {
  }

  std::optional<ForcedAlgorithm> read() {
    const auto text = value_of(stem_);
    if (!text) return std::nullopt;
    const auto [kind, algorithm] = find_stock_algorithm(component_, collective_, *text);
    if (kind == StockAlgorithm::Kind::defaults) return std::nullopt;

    if (kind == StockAlgorithm::Kind::unknown_id) {
      loaded_.messages +=
          std::format("{}: warning: {} has no algorithm {} for {}, so this setting is ignored\n",
                      full_name(stem_), name_of(component_), *text, name_of(collective_));
    } else if (algorithm == nullptr) {
      report_error(stem_, explain_unknown_algorithm(collective_, Level::whole, *text));
    } else {
      Rule rule = rule_for(*algorithm);
      rule.conditions = std::make_shared<const Conditions>();
      rule.origin.source = std::make_shared<const std::string>(full_name(stem_));
      if (!loaded_.has_errors) loaded_.rules.push_back(std::move(rule));
    }
    return ForcedAlgorithm{std::format("{}={}", full_name(stem_), printable(*text)), std::move(loaded_)};
  }

 private:
  std::string full_name(std::string_view name) const {
    return std::format("coll_{}_{}", name_of(component_), name);
  }

  std::optional<std::string> value_of(const std::string& name) const {
    auto text = lookup_(std::string(name_of(component_)), name);
    return text && !text->empty() ? text : std::nullopt;
  }

  void report_error(std::string_view name, std::string_view cause) {
    loaded_.messages += std::format("{}: error: {}\n", full_name(name), cause);
    loaded_.has_errors = true;
  }

  /// The first of the settings that is given.
  std::optional<std::uint64_t> number(std::initializer_list<std::string> names) {
    for (const std::string& name : names) {
      const auto text = value_of(name);
      if (!text) continue;
      // Stock treats a negative value like 0.
      const bool is_negative = text->starts_with('-');
      const auto value = parse_stock_number(std::string_view(*text).substr(is_negative ? 1 : 0));
      if (!value) report_error(name, explain_bad_number(*text));
      return is_negative ? 0 : value;
    }
    return std::nullopt;
  }

  Rule rule_for(const Algorithm& algorithm) {
    Fields fields;
    for (const Field field : all_fields) {
      if (parameter_for(field, algorithm, component_) == nullptr) continue;
      fields[index_of(field)] =
          component_ == Component::tuned ? tuned_value(field, algorithm) : libnbc_value(field);
    }
    if (component_ == Component::libnbc && algorithm.libnbc.id != 0 &&
        fields[index_of(Field::fanout)].value_or(2) < 2) {
      return make_stock_rule(*find_stock_algorithm(component_, collective_, "linear").algorithm, component_,
                             {});
    }
    return make_stock_rule(algorithm, component_, fields);
  }

  std::optional<std::uint64_t> tuned_value(Field field, const Algorithm& algorithm) {
    constexpr std::uint64_t stock_fanout = 4;
    if (const auto name = setting_in_place_of(field, algorithm, component_); !name.empty()) {
      return number({std::string(name)}).value_or(field == Field::fanout ? stock_fanout : 0);
    }
    if (field == Field::segment) return number({stem_ + "_segmentsize"}).value_or(0);
    if (field == Field::requests) return number({stem_ + "_max_requests"}).value_or(0);
    if (algorithm.find(Parameter::fanout) != nullptr) {
      return number({stem_ + "_chain_fanout", "init_chain_fanout"}).value_or(stock_fanout);
    }
    return number({stem_ + "_tree_fanout", stem_ + "_chain_fanout"});
  }

  std::optional<std::uint64_t> libnbc_value(Field field) {
    if (field == Field::segment) {
      return number({stem_ + "_segmentsize"}).value_or(collective_ == Collective::bcast ? 16384 : 8192);
    }
    if (field == Field::fanout && collective_ == Collective::bcast) return number({"ibcast_knomial_radix"});
    return std::nullopt;
  }

  Component component_;
  Collective collective_;
  const SettingLookup& lookup_;
  std::string stem_;
  LoadedRules loaded_;
};

}  // namespace

std::vector<ForcedAlgorithm> load_forced_algorithms(Component component, const SettingLookup& lookup) {
  std::vector<ForcedAlgorithm> forced;
  for (const Collective collective : all_collectives) {
    if (!serves(component, collective)) continue;
    if (auto one = ForcedReader(component, collective, lookup).read()) forced.push_back(std::move(*one));
  }
  return forced;
}

}  // namespace tutti
