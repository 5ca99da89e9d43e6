#include "coll_base/rules/stock_rules.hpp"

#include <algorithm>
#include <format>

#include "coll_base/rules/native_line.hpp"
#include "coll_base/rules/words.hpp"

namespace tutti {
namespace {

constexpr std::array<std::string_view, all_fields.size()> field_names{"fan-out", "segment size",
                                                                      "request limit"};

}  // namespace

std::vector<Conditions> UnclaimedBySpread::claim(EnumSet<Spread> spreads, Values Conditions::* key,
                                                 const Interval& wanted) {
  std::array<std::vector<Interval>, all_spreads.size()> claimed;
  for (const Spread spread : all_spreads) {
    if (spreads.contains(spread)) claimed[index_of(spread)] = unclaimed_[index_of(spread)].claim(wanted);
  }
  std::vector<Conditions> pieces;
  const auto add = [&](const std::vector<Interval>& intervals, Interval nodes, Interval ppn) {
    if (intervals.empty()) return;
    pieces.push_back({.nodes = make_values({nodes}), .ppn = make_values({ppn})});
    pieces.back().*key = make_values(intervals);
  };
  // Spreads that got the same values share a piece. A lone rank has two spreads, but needs no algorithm.
  const auto& [one_node, one_per_node, mixed] = claimed;
  constexpr Interval any{};
  constexpr Interval one{1, 1};
  constexpr Interval several{2, unbounded};
  if (one_node == mixed && one_per_node == mixed) {
    add(mixed, any, any);
  } else if (one_per_node == mixed) {
    add(one_node, one, any);
    add(mixed, several, any);
  } else if (one_node == mixed) {
    add(one_per_node, any, one);
    add(mixed, any, several);
  } else {
    add(one_node, one, any);
    add(one_per_node, several, one);
    add(mixed, several, several);
  }
  return pieces;
}

void StockRules::warn_once(Span where, std::string message) {
  if (const auto [entry, is_new] = warned_.insert(std::move(message)); is_new)
    reading_.warning(where, "{}", *entry);
}

std::optional<std::uint64_t> StockRules::setting(std::string_view name) {
  const auto [entry, is_new] = settings_.try_emplace(name);
  if (is_new && options_.lookup) {
    const auto text = options_.lookup(std::string(name_of(component())), std::string(name));
    if (text) entry->second = parse_stock_number(*text);
  }
  return entry->second;
}

std::optional<std::uint64_t> StockRules::value_of(Field field, const Algorithm& algorithm,
                                                  const MessageRule& written) {
  const Span text = written.fields[index_of(field)];
  const std::uint64_t value = text.empty() ? 0 : read_stock_number(text, reading_);
  const std::string_view field_name = field_names[index_of(field)];
  const bool is_plain_bruck = collective_ == Collective::allgather && field == Field::fanout &&
                              stock_name(algorithm, component()).id != 0 && !written.has_bruck_radix &&
                              normal_name(written.algorithm) != "bruck_k_fanout";
  const ParameterSpec* spec = parameter_for(field, algorithm, component());
  if (spec == nullptr || is_plain_bruck) {
    if (value != 0)
      warn_once(text, std::format("{} {} ignores the {}", name_of(collective_), algorithm.name, field_name));
    return std::nullopt;
  }
  if (const std::string_view name = setting_in_place_of(field, algorithm, component()); !name.empty()) {
    if (value != 0 && value != setting(name).value_or(spec->preset)) {
      warn_once(text,
                std::format("{} {} ignores the {}; as in stock Open MPI, it reads coll_{}_{}",
                            name_of(collective_), algorithm.name, field_name, name_of(component()), name));
    }
    return setting(name);
  }
  if (text.empty() && collective_ == Collective::alltoall && field == Field::requests) {
    return setting("alltoall_algorithm_max_requests").value_or(0);
  }
  return value;
}

Rule StockRules::interpret(const MessageRule& written) {
  const Span text = written.algorithm;
  const auto [kind, algorithm] = find_stock_algorithm(component(), collective_, text.empty() ? "0" : text);
  if (parse_stock_number(text)) read_stock_number(text, reading_);
  if (kind == StockAlgorithm::Kind::unknown_id) {
    reading_.differs_from_stock(text, "{} has no algorithm {} for {}, so this rule is disabled",
                                name_of(component()), text, name_of(collective_));
  } else if (kind == StockAlgorithm::Kind::unknown_name) {
    reading_.error(text, "{}", explain_unknown_algorithm(collective_, Level::whole, text));
  }
  Fields fields;
  for (const Field field : all_fields) {
    if (algorithm != nullptr) {
      fields[index_of(field)] = value_of(field, *algorithm, written);
    } else if (!written.fields[index_of(field)].empty()) {
      read_stock_number(written.fields[index_of(field)], reading_);
    }
  }
  if (algorithm == nullptr) return {};
  // A version that lacks an id loads the file and then fails the call.
  reading_.stock_misreads |= is_newer_than_4_1(*algorithm);
  return make_stock_rule(*algorithm, component(), fields);
}

std::vector<Conditions> StockRules::claim(UnclaimedBySpread& unclaimed, EnumSet<Spread> spreads,
                                          const Interval& sizes, Span where) {
  const bool has_size = has_message_size(collective_);
  if (!has_size && sizes.first > 0) {
    warn_once(where,
              std::format("the message size of {} is always 0, so its rules for other sizes can never apply",
                          name_of(collective_)));
    return {};
  }
  if (sizes.first > 0 && component() == Component::tuned &&
      EnumSet{Collective::scan, Collective::exscan}.contains(collective_)) {
    warn_once(
        where,
        std::format(
            "Tutti compares this size with the bytes of the vector; stock Open MPI ignores the count of "
            "{} and uses the size of one element times the ranks",
            name_of(collective_)));
  }
  auto pieces =
      unclaimed.claim(spreads, size_key_of(component(), collective_), has_size ? sizes : Interval{});
  if (pieces.empty())
    reading_.warning(where, "this rule is shadowed: others in its block take all of its sizes");
  return pieces;
}

void StockRules::add(Rule rule, const std::vector<Conditions>& blocks, const std::vector<Conditions>& sizes,
                     Span where) {
  for (const Conditions& block : blocks) {
    for (const Conditions& size : sizes) {
      auto both = intersect(block, size);
      if (!both) continue;
      rule.conditions = std::make_shared<const Conditions>(std::move(*both));
      if (rule.algorithm != nullptr) {
        reading_.add(rule, where);
      } else {
        reading_.add(LeftToDefaults{collective_, Level::whole, modes_of(component()), rule.conditions},
                     where);
      }
    }
  }
}

}  // namespace tutti
