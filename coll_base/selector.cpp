#include "coll_base/selector.hpp"

#include <algorithm>
#include <format>
#include <stdexcept>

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

/// The between-node stage runs on one rank of each node.
Shape shape_at(const Shape& shape, Level level) {
  return level == Level::inter ? Shape{.nodes = shape.nodes, .ppn = 1, .ranks = shape.nodes} : shape;
}

}  // namespace

SizeTable::SizeTable(std::vector<Entry> entries)
    : entries_(std::move(entries)),
      cap_(entries_.size() > 1 ? entries_[entries_.size() - 2].last + 1 : 0),
      precision_(std::min(static_cast<int>(std::bit_width(entries_.size())) - 1, 16)) {
  first_in_bucket_.reserve(bucket_of(cap_) + 1);
  for (std::uint32_t entry = 0; entry < entries_.size(); ++entry) {
    first_in_bucket_.resize(bucket_of(entries_[entry].last) + 1, entry);
  }
}

Selector::Selector(std::vector<const Rules*> sources, const Shape& shape, Cpu cpu)
    : sources_(std::move(sources)), shape_(shape), cpu_(cpu) {
  sources_.push_back(&default_rules());
}

Decision Selector::decide(const Query& query) const {
  const Rule& whole = choose(query);
  if (!whole.algorithm->has_stages) return {.whole = &whole};
  return {&whole, &choose(query, Level::intra), &choose(query, Level::inter)};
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

[[gnu::noinline]] const SizeTable& Selector::build_table(const Query& query, Level level) const {
  std::vector<SizeTable::Entry> entries;
  Unclaimed unclaimed;
  for (const Rule* rule : matching_any_size(query, level)) {
    if (unmet_need(*rule->algorithm, shape_at(shape_, level), query.commutative)) continue;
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

  const std::scoped_lock lock(mutex_);
  const SizeTable& table = *owned_.emplace_back(std::make_unique<SizeTable>(std::move(entries)));
  tables_[slot_of(query, level)].store(&table, std::memory_order_release);
  return table;
}

std::vector<PassedOver> Selector::passed_over(const Query& query, Level level) const {
  std::vector<PassedOver> passed;
  for (const Rule* rule : matching_any_size(query, level)) {
    if (!accepts(rule->conditions->total, query.total) ||
        !accepts(rule->conditions->bytes, query.total / shape_.ranks)) {
      continue;
    }
    const auto need = unmet_need(*rule->algorithm, shape_at(shape_, level), query.commutative);
    if (!need) break;
    passed.push_back({rule, *need});
  }
  return passed;
}

}  // namespace tutti
