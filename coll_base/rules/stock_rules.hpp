// Turns the message rules of a classic, node-level or JSON file into Tutti's rules.
#pragma once

#include <array>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "coll_base/rules/stock_algorithms.hpp"

namespace tutti {

/// The layouts that stock files can tell apart.
enum class Spread : std::uint8_t { one_node, one_per_node, mixed };
inline constexpr auto all_spreads = first_values<Spread, 3>();
inline constexpr EnumSet<Spread> every_spread{Spread::one_node, Spread::one_per_node, Spread::mixed};

/// `Unclaimed` for each spread.
class UnclaimedBySpread {
 public:
  /// Disjoint conditions on `nodes`, `ppn` and `key` for what was still free.
  std::vector<Conditions> claim(EnumSet<Spread> spreads, Values Conditions::* key, const Interval& wanted);

 private:
  std::array<Unclaimed, all_spreads.size()> unclaimed_;
};

struct MessageRule {
  Span algorithm;                              ///< empty for the defaults
  std::array<Span, all_fields.size()> fields;  ///< empty where not given
  /// Only Open MPI 6 and the forks with layout suffixes read allgather's fan-out as Bruck's radix.
  bool has_bruck_radix = false;
};

class StockRules {
 public:
  StockRules(Collective collective, const ReadOptions& options, Reading& reading)
      : collective_(collective), options_(options), reading_(reading) {}

  /// Reports the rule's faults. Its algorithm is null if it leaves its calls to the defaults.
  Rule interpret(const MessageRule& written);
  /// The first rule that is added for a size gets it. Warns if nothing is left for this one.
  std::vector<Conditions> claim(UnclaimedBySpread& unclaimed, EnumSet<Spread> spreads, const Interval& sizes,
                                Span where);
  /// Adds the rule for the calls that are both in one of `blocks` and in one of `sizes`.
  void add(Rule rule, const std::vector<Conditions>& blocks, const std::vector<Conditions>& sizes,
           Span where);

  /// A generated file repeats its faults in every block, and every job would print them all.
  void warn_once(Span where, std::string message);

 private:
  Component component() const { return component_of(options_); }
  std::optional<std::uint64_t> setting(std::string_view name);
  std::optional<std::uint64_t> value_of(Field field, const Algorithm& algorithm, const MessageRule& written);

  Collective collective_;
  const ReadOptions& options_;
  Reading& reading_;
  std::map<std::string_view, std::optional<std::uint64_t>> settings_;
  std::set<std::string> warned_;
};

}  // namespace tutti
