// Warns of rules that no call can reach.
//
// To see whether a rule is shadowed, take one call that it matches and look for an earlier rule that gets
// that call. Cut that rule's calls away and repeat, until a call finds no earlier rule or none is left. Each
// rule has a share of a fixed budget for this, and counts as reachable when its share is spent.

#include <algorithm>
#include <climits>
#include <format>
#include <map>
#include <set>

#include "coll_base/join.hpp"
#include "coll_base/rules/reading.hpp"

namespace tutti {
namespace {

/// In comparisons with an earlier rule: about a tenth of a second.
constexpr std::int64_t work_budget = 40'000'000;
constexpr std::int64_t least_share = 400;
constexpr std::int64_t cost_of_a_cut = 50;

/// Bounds in the order of `condition_keys`.
using Box = std::array<Interval, condition_keys.size()>;

std::uint64_t divide_up(std::uint64_t dividend, std::uint64_t divisor) {
  return (dividend + divisor - 1) / divisor;
}

/// Narrows `bounds` to `limit`, and on to values that are accepted.
bool narrow(Interval& bounds, const Interval& limit, const Values& values) {
  bounds = {std::max(bounds.first, limit.first), std::min(bounds.last, limit.last)};
  if (values.empty()) return bounds.first <= bounds.last;
  const auto first = std::partition_point(values.begin(), values.end(),
                                          [&](const Interval& i) { return i.last < bounds.first; });
  const auto end =
      std::partition_point(first, values.end(), [&](const Interval& i) { return i.first <= bounds.last; });
  if (first == end) return false;
  bounds = {std::max(bounds.first, first->first), std::min(bounds.last, std::prev(end)->last)};
  return bounds.first <= bounds.last;
}

/// Nothing if the keys contradict each other.
std::optional<Box> possible_bounds(const Conditions& given) {
  Box box{{{1, INT_MAX}, {1, INT_MAX}, {1, INT_MAX}, {}, {}}};
  auto& [nodes, ppn, ranks, bytes, total] = box;
  for (int round = 0; round < 3; ++round) {
    const bool possible =
        narrow(ranks, {nodes.first + ppn.first - 1, nodes.last * ppn.last}, given.ranks) &&
        narrow(nodes, {divide_up(ranks.first, ppn.last), ranks.last + 1 - ppn.first}, given.nodes) &&
        narrow(ppn, {divide_up(ranks.first, nodes.last), ranks.last + 1 - nodes.first}, given.ppn) &&
        narrow(bytes, {total.first / ranks.last, total.last / ranks.first}, given.bytes) &&
        narrow(total,
               {saturating_multiply(bytes.first, ranks.first),
                bytes.last == unbounded ? unbounded : saturating_multiply(bytes.last + 1, ranks.last) - 1},
               given.total);
    if (!possible) return std::nullopt;
  }
  return box;
}

/// The calls that a rule can serve.
struct Reach {
  Box hulls;
  EnumSet<Mode> modes;
  bool needs_commutative = false;
  bool needs_consecutive = false;
  bool needs_either = false;
  std::size_t rule = 0;
  std::shared_ptr<const Conditions> conditions;
  EnumSet<Cpu> cpus;

  /// Apart from the conditions, it serves every call that `later` serves.
  bool is_as_able_as(const Reach& later) const {
    return cpus.includes(later.cpus) && (!needs_commutative || later.needs_commutative) &&
           (!needs_consecutive || later.needs_consecutive) &&
           (!needs_either || later.needs_either || later.needs_commutative || later.needs_consecutive);
  }

  /// The call is the lowest corner of the box.
  bool takes(const Box& call, Mode mode, const Reach& later) const {
    for (std::size_t key = 0; key < call.size(); ++key) {
      if (call[key].first < hulls[key].first || call[key].first > hulls[key].last) return false;
    }
    if (!modes.contains(mode) || !is_as_able_as(later)) return false;
    for (std::size_t key = 0; key < call.size(); ++key) {
      Interval value{call[key].first, call[key].first};
      if (!narrow(value, {}, *conditions.*condition_keys[key].values)) return false;
    }
    return true;
  }
};

/// The earlier rules of one collective and level.
class EarlierRules {
 public:
  /// The rules that together take all of its calls; none if it is reachable.
  std::set<std::size_t> shadowing(const Reach& reach, std::int64_t budget) const {
    std::set<std::size_t> found;
    for (const Mode mode : all_modes) {
      if (!reach.modes.contains(mode)) continue;
      std::vector<Conditions> left{*reach.conditions};
      while (!left.empty()) {
        Conditions piece = std::move(left.back());
        left.pop_back();
        const auto call = possible_bounds(piece);
        if (!call) continue;
        const Reach* taker = find_taker(*call, mode, reach, budget);
        if (taker == nullptr) return {};
        budget -= cost_of_a_cut + ranges_in(piece) + ranges_in(*taker->conditions);
        if (budget < 0) return {};
        found.insert(taker->rule);
        for (Conditions& rest : subtract(std::move(piece), *taker->conditions))
          left.push_back(std::move(rest));
      }
    }
    return found;
  }

  void add(Reach reach) {
    const auto [entry, is_new] = by_size_.try_emplace(index_key(reach, reach.hulls), reaches_.size());
    const std::size_t size = size_key(reach);
    if (!is_new && reaches_[entry->second].hulls[size].last < reach.hulls[size].last)
      entry->second = reaches_.size();
    reaches_.push_back(std::move(reach));
  }

 private:
  using IndexKey = std::pair<std::uint64_t, std::uint64_t>;

  static std::int64_t ranges_in(const Conditions& conditions) {
    std::size_t count = 0;
    for (const Key& key : condition_keys) count += (conditions.*key.values).size();
    return static_cast<std::int64_t>(count);
  }
  static std::size_t size_key(const Reach& reach) { return reach.conditions->total.empty() ? 3 : 4; }

  /// A hash of the layouts, and a size.
  static IndexKey index_key(const Reach& reach, const Box& sizes) {
    std::uint64_t hash = size_key(reach);
    const auto mix = [&hash](std::uint64_t value) {
      hash = (hash ^ value) * 0x9e3779b97f4a7c15U + (hash >> 29);
    };
    for (const Mode mode : all_modes) mix(reach.modes.contains(mode) ? 1 : 0);
    for (std::size_t key = 0; !condition_keys[key].is_size; ++key) {
      mix(reach.hulls[key].first);
      mix(reach.hulls[key].last);
    }
    return {hash, sizes[size_key(reach)].first};
  }

  const Reach* find_taker(const Box& call, Mode mode, const Reach& later, std::int64_t& budget) const {
    // The index finds a rule for the same layouts however far back it stands.
    if (const auto next = by_size_.upper_bound(index_key(later, call)); next != by_size_.begin()) {
      const Reach& candidate = reaches_[std::prev(next)->second];
      if (candidate.takes(call, mode, later)) return &candidate;
    }
    // Others are tried from both ends, in case the budget runs out.
    for (std::size_t i = 0; i < reaches_.size() && --budget > 0; ++i) {
      const Reach& candidate = reaches_[i % 2 == 0 ? i / 2 : reaches_.size() - 1 - i / 2];
      if (candidate.takes(call, mode, later)) return &candidate;
    }
    return nullptr;
  }

  std::vector<Reach> reaches_;
  std::map<IndexKey, std::size_t> by_size_;
};

class Linter {
 public:
  explicit Linter(Reading& reading)
      : reading_(reading),
        share_(std::max(work_budget / static_cast<std::int64_t>(reading.rules.size() + 1), least_share)) {}

  void lint() {
    const auto& spans = reading_.spans;
    for (std::size_t first = 0, end = 0; first < std::min(spans.size(), limits::linted_rules); first = end) {
      // One written rule may have become several.
      std::map<Collective, std::string> faults;
      EnumSet<Collective> reachable;
      for (; end < spans.size() && spans[end].data() == spans[first].data(); ++end) {
        const Collective collective = reading_.rules[end].collective();
        if (auto fault = find_fault(end)) {
          faults.try_emplace(collective, std::move(*fault));
        } else {
          reachable.insert(collective);
        }
      }
      report(spans[first], faults, reachable);
    }
  }

 private:
  void report(Span where, const std::map<Collective, std::string>& faults, EnumSet<Collective> reachable) {
    if (reachable.empty()) return reading_.warning(where, "this rule {}", faults.begin()->second);
    if (where.starts_with('*')) return;
    for (const auto& [collective, fault] : faults) {
      if (!reachable.contains(collective))
        reading_.warning(where, "for {}, this rule {}", name_of(collective), fault);
    }
  }

  std::optional<std::string> find_fault(std::size_t index) {
    const Rule& rule = reading_.rules[index];
    // Stock files start with a block for one rank as a matter of form.
    if (reading_.format != Format::native && hull(rule.conditions->ranks).last <= 1) return std::nullopt;
    const EnumSet<Need> needs = rule.algorithm->needs;
    Reach reach{{},
                rule.modes,
                needs.contains(Need::commutative),
                needs.contains(Need::consecutive),
                needs.contains(Need::commutative_or_consecutive),
                index,
                rule.conditions,
                rule.cpus};
    if (!possible_bounds(*rule.conditions)) {
      const Conditions layout{rule.conditions->nodes, rule.conditions->ppn, rule.conditions->ranks};
      return possible_bounds(layout) ? "can never apply: no call has these bytes and this total"
                                     : "can never apply: no communicator has these nodes, ppn and ranks";
    }
    if (rule.collective() == Collective::barrier &&
        !restrict_to(reach, {.bytes = {{0, 0}}, .total = {{0, 0}}})) {
      return "can never apply: a barrier has 0 bytes";
    }
    if (rule.level != Level::whole &&
        !restrict_to(reach, conditions_for(Need::several_nodes, Level::whole))) {
      return "can never apply: han needs more than one node";
    }
    for (const Need need : layout_needs) {
      if (needs.contains(need) && !restrict_to(reach, conditions_for(need, rule.level))) {
        return std::format("can never apply: {} needs {}", rule.algorithm->name, describe(need));
      }
    }
    // The rules that come from a stock file never overlap.
    return reading_.format == Format::native ? find_shadow(std::move(reach)) : std::nullopt;
  }

  static bool restrict_to(Reach& reach, const Conditions& conditions) {
    auto both = intersect(*reach.conditions, conditions);
    if (!both || !possible_bounds(*both)) return false;
    reach.conditions = std::make_shared<const Conditions>(std::move(*both));
    return true;
  }

  std::optional<std::string> find_shadow(Reach reach) {
    for (std::size_t key = 0; key < reach.hulls.size(); ++key) {
      reach.hulls[key] = hull(*reach.conditions.*condition_keys[key].values);
    }
    const Rule& rule = reading_.rules[reach.rule];
    EarlierRules& earlier = earlier_[index_of(rule.collective())][index_of(rule.level)];
    std::set<int> lines;
    for (const std::size_t index : earlier.shadowing(reach, share_)) {
      lines.insert(reading_.source().line_of(reading_.spans[index]));
    }
    if (lines.empty()) {
      earlier.add(std::move(reach));
      return std::nullopt;
    }
    if (lines.size() == 1) return std::format("is shadowed: line {} takes all of its calls", *lines.begin());
    constexpr std::size_t most_cited = 8;
    return std::format("is shadowed: lines {}{} take all of its calls",
                       join(lines | std::views::take(most_cited), ", "),
                       lines.size() > most_cited ? " and others" : "");
  }

  Reading& reading_;
  std::int64_t share_;
  std::array<std::array<EarlierRules, all_levels.size()>, all_collectives.size()> earlier_;
};

}  // namespace

void lint(Reading& reading) { Linter(reading).lint(); }

}  // namespace tutti
