#include "coll_base/selector.hpp"

#include <algorithm>
#include <format>
#include <map>
#include <stdexcept>
#include <tuple>

#include "coll_base/options.hpp"
#include "coll_base/rules/regions.hpp"
#include "coll_base/rules/sources.hpp"

namespace tutti {
namespace {

/// The totals that satisfy both `bytes` and `total`.
std::vector<Interval> totals_of(const Conditions& conditions, int ranks) {
  const auto totals = intervals_of(conditions.total);
  std::vector<Interval> result;
  auto total = totals.begin();
  for (const Interval& bytes : intervals_of(conditions.bytes)) {
    const Bytes first = saturating_multiply(bytes.first, ranks);
    const Bytes past = bytes.last == unbounded ? unbounded : saturating_multiply(bytes.last + 1, ranks);
    const Bytes last = past == unbounded ? unbounded : past - 1;
    while (total != totals.end() && total->last < first) ++total;
    for (auto next = total; next != totals.end() && next->first <= last; ++next) {
      result.push_back({std::max(first, next->first), std::min(last, next->last)});
    }
  }
  return result;
}

struct SizeClass {
  Interval bytes;
  Bytes typical;
};

SizeClass size_class_of(Collective collective, Bytes bytes) {
  constexpr Bytes kib = 1024;
  if (!has_common_size(collective) || collective == Collective::barrier) return {{}, kib};
  // Their receivers may name more room than is sent, and must still end up in the root's class.
  if (collective == Collective::bcast || collective == Collective::scatter)
    return bytes < least_long_from_root ? SizeClass{{0, least_long_from_root - 1}, kib}
                                        : SizeClass{{least_long_from_root, unbounded}, 1024 * kib};
  constexpr Bytes smallest = 32;
  constexpr Bytes largest = 64 * kib * kib;
  const Bytes first = std::clamp(std::bit_floor(bytes), smallest, largest);
  return {{first == smallest ? 0 : first, first == largest ? unbounded : 2 * first - 1}, first + first / 4};
}

/// The cube root of a ratio of costs, as a power of two.
int weight_of(double ratio) {
  int weight = 1;
  while (weight < Candidates::heaviest && ratio >= 8.0 * weight * weight * weight) weight *= 2;
  return weight;
}

/// Never destroyed, so that traces, profiles and lessons can point to it.
const Rule* candidate_of(const Setup& setup, const Rule& named) {
  if (!named.algorithm->is_auto) return &named;
  static std::mutex mutex;
  static auto& known = *new std::map<std::tuple<Setup, Level, int, std::string>, Rule>;
  const std::scoped_lock lock(mutex);
  const auto [entry, is_new] =
      known.try_emplace({setup, named.level, named.origin.line, *named.origin.source}, named);
  if (is_new) {
    entry->second.algorithm = setup.algorithm;
    entry->second.parameters = setup.parameters;
    entry->second.is_candidate = true;
  }
  return &entry->second;
}

}  // namespace

std::string spell(const Decision& decision) {
  const auto of = [](const Rule* rule) { return spell(*rule->algorithm, rule->parameters); };
  if (decision.inter == nullptr) return of(decision.whole);
  return std::format("{} [intra: {}, inter: {}]", of(decision.whole), of(decision.intra), of(decision.inter));
}

Selector::Selector(std::vector<const Rules*> sources, const Shape& shape, Cpu cpu, bool is_reproducible)
    : sources_(std::move(sources)), shape_(shape), cpu_(cpu), is_reproducible_(is_reproducible) {
  sources_.push_back(&default_rules());
}

const Selector& Selector::defaults() const {
  const std::scoped_lock lock(mutex_);
  if (!defaults_) defaults_ = std::make_unique<Selector>(std::vector<const Rules*>(), shape_, cpu_);
  return *defaults_;
}

std::optional<Need> Selector::unmet_need_of(const Rule& rule, const Query& query) const {
  // The between-node stage runs on one rank of each node.
  const Shape served = rule.level == Level::inter ? Shape{shape_.nodes, 1, shape_.nodes} : shape_;
  return unmet_need(*rule.algorithm, served, query.commutative, is_reproducible_);
}

[[gnu::noinline]] const SizeTable<Decision>& Selector::build_decisions(Query query) const {
  const std::scoped_lock lock(mutex_);
  // Ranks tell size classes apart by their addresses, so there must be just one of each.
  if (const auto* const table = decisions_[slot_of(query)].load()) return *table;
  std::vector<SizeTable<Decision>::Entry> entries;
  for (query.total = 0; entries.empty() || entries.back().last != unbounded;
       query.total = entries.back().last + 1) {
    Bytes last = unbounded;
    bool has_auto = false;
    const auto rule_at = [&](Level level) {
      const auto& entry = rules_for(query, level).find(query.total);
      last = std::min(last, entry.last);
      has_auto = has_auto || entry.value->algorithm->is_auto;
      return entry.value;
    };
    Decision decision{rule_at(Level::whole)};
    if (decision.whole->algorithm->has_stages ||
        (has_auto && shape_.nodes > 1 && !is_neighbourhood(query.collective))) {
      decision.intra = rule_at(Level::intra);
      decision.inter = rule_at(Level::inter);
    }
    if (has_auto) decision = resolve_auto(query, decision, last);
    entries.push_back({last, decision});
  }
  const SizeTable<Decision>& table = owned_.emplace_back(std::move(entries));
  decisions_[slot_of(query)].store(&table, std::memory_order_release);
  return table;
}

/// Brings `last` forward to the end of the size class.
Decision Selector::resolve_auto(const Query& query, const Decision& named, Bytes& last) const {
  const Bytes ranks = shape_.ranks;
  const auto [bytes, typical] = size_class_of(query.collective, query.total / ranks);
  if (bytes.last != unbounded) last = std::min(last, (bytes.last + 1) * ranks - 1);
  const std::vector<Option> options = options_for({query, shape_, cpu_, is_reproducible_, typical, named});
  std::vector<Decision> decisions;
  for (const Option& option : options) {
    const auto& [whole, intra, inter] = option.setups;
    Decision& decision = decisions.emplace_back(candidate_of(whole, *named.whole));
    if (!whole.algorithm->has_stages) continue;
    decision.intra = candidate_of(intra, *named.intra);
    decision.inter = candidate_of(inter, *named.inter);
  }
  Decision start = decisions.front();
  if (decisions.size() == 1) return start;
  const Rule automatic{.algorithm = find_algorithm(Collective::allreduce, Level::whole, "auto"),
                       .conditions = {},
                       .origin = {}};
  const Situation shortest{
      {Collective::allreduce}, shape_, cpu_, false, sizeof(double), {&automatic, &automatic, &automatic}};
  start.candidates = &candidates_.emplace_back(
      query, shape_, Interval{query.total / ranks, last == unbounded ? last : last / ranks},
      std::move(decisions), weight_of(options.front().cost / options_for(shortest).front().cost));
  return start;
}

std::vector<const Rule*> Selector::matching_any_size(const Query& query, Level level) const {
  std::vector<const Rule*> matching;
  for (const Rules* rules : sources_) {
    for (const Rule& rule : *rules) {
      if (rule.collective() == query.collective && rule.level == level && rule.modes.contains(query.mode) &&
          rule.cpus.contains(cpu_) && accepts(rule.conditions->nodes, shape_.nodes) &&
          accepts(rule.conditions->ppn, shape_.ppn) && accepts(rule.conditions->ranks, shape_.ranks)) {
        matching.push_back(&rule);
      }
    }
  }
  return matching;
}

const SizeTable<const Rule*>& Selector::rules_for(const Query& query, Level level) const {
  const std::scoped_lock lock(mutex_);
  auto& table = rules_[slot_of(query) * all_levels.size() + index_of(level)];
  if (table) return *table;
  std::vector<SizeTable<const Rule*>::Entry> entries;
  Unclaimed unclaimed;
  for (const Rule* rule : matching_any_size(query, level)) {
    if (unmet_need_of(*rule, query)) continue;
    for (const Interval& totals : totals_of(*rule->conditions, shape_.ranks)) {
      for (const Interval& won : unclaimed.claim(totals)) entries.push_back({won.last, rule});
    }
    if (!unclaimed.has_any_of({})) break;
  }
  if (unclaimed.has_any_of({})) {
    throw std::logic_error(
        std::format("the default rules leave out {} level={}", name_of(query.collective), name_of(level)));
  }
  std::sort(entries.begin(), entries.end(),
            [](const auto& left, const auto& right) { return left.last < right.last; });
  return *(table = std::make_unique<SizeTable<const Rule*>>(std::move(entries)));
}

std::vector<PassedOver> Selector::passed_over(const Query& query, Level level) const {
  std::vector<PassedOver> passed;
  for (const Rule* rule : matching_any_size(query, level)) {
    if (!accepts(rule->conditions->total, query.total) ||
        !accepts(rule->conditions->bytes, query.total / shape_.ranks)) {
      continue;
    }
    const auto need = unmet_need_of(*rule, query);
    if (!need) break;
    passed.push_back({rule, *need});
  }
  return passed;
}

}  // namespace tutti
