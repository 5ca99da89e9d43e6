#include "observe/trace.hpp"

#include <algorithm>
#include <format>
#include <print>

namespace tutti::observe {
namespace {

std::string with_origin(const Rule& rule) {
  return std::format("{} ({})", spell(*rule.algorithm, rule.parameters), rule.provenance());
}

}  // namespace

void Trace::note(const Query& query, const Decision& decision) {
  if (std::exchange(latest_[index_of(query.collective)], std::pair(query, decision)) ==
      std::pair(query, decision))
    return;
  Seen seen{query.mode, decision, {}};
  std::string reasons;
  for (const Level level : all_levels) {
    if (level != Level::whole && decision.inter == nullptr) break;
    for (const auto& [rule, need] : selector_.passed_over(query, level)) {
      seen.passed_over.push_back(rule);
      reasons += std::format("tutti:   passed over {} ({}): needs {}\n", rule->algorithm->name,
                             rule->origin.spell(), describe(need));
    }
  }
  if (std::find(seen_.begin(), seen_.end(), seen) != seen_.end()) return;
  seen_.push_back(std::move(seen));

  const Shape& shape = selector_.shape();
  const std::string size =
      has_common_size(query.collective) ? std::format(" bytes={}", query.total / shape.ranks) : "";
  const std::string stages =
      decision.inter == nullptr
          ? ""
          : std::format(" intra: {} inter: {}", with_origin(*decision.intra), with_origin(*decision.inter));
  // One write, so that lines from different ranks do not mix.
  std::print(stderr, "tutti: {} mode={} nodes={} ppn={} ranks={}{} -> {}{}\n{}", name_of(query.collective),
             name_of(query.mode), shape.nodes, shape.ppn, shape.ranks, size, with_origin(*decision.whole),
             stages, reasons);
}

[[gnu::noinline]] void Trace::note(const Decision& decision, const Substitution& substitution) {
  if (std::ranges::contains(substitutions_, std::pair(decision, substitution))) return;
  substitutions_.emplace_back(decision, substitution);
  const Rule& rule = decision.inter != nullptr ? *decision.inter : *decision.whole;
  std::print(stderr, "tutti:   {} {} ({}) runs {} instead: {}\n", name_of(rule.collective()),
             rule.algorithm->name, rule.origin.spell(), substitution.algorithm, substitution.reason);
}

}  // namespace tutti::observe
