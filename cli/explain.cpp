#include "cli/explain.hpp"

#include <format>
#include <numeric>

#include "coll_base/join.hpp"
#include "coll_base/rules/regions.hpp"
#include "coll_base/rules/words.hpp"

namespace tutti::cli {
namespace {

// Within these limits the cost takes a few seconds at most, and its sums fit 64 bits.
constexpr int most_costed_ranks = 1 << 20;
constexpr int most_costed_ppn = 1 << 10;
constexpr Bytes most_costed_buffer = Bytes{1} << 38;
constexpr std::int64_t most_costed_counts = 1 << 22;

std::string reason_for_no_cost(const Question& question, const Decision& decision) {
  const Shape& shape = question.shape;
  if (decision.whole->algorithm->is_stock()) return "the call goes to Open MPI's own component";
  if (shape.ranks > most_costed_ranks) return std::format("more than {} ranks", most_costed_ranks);
  if (shape.ppn > most_costed_ppn) return std::format("more than {} ranks on a node", most_costed_ppn);
  if (saturating_multiply(question.bytes, is_vector(question.collective) ? 1 : shape.ranks) >
      most_costed_buffer) {
    return std::format("a buffer of more than {}", spell_size(most_costed_buffer));
  }
  if (is_alltoall(question.collective) && is_irregular(question.collective) &&
      std::int64_t{shape.ppn} * shape.ranks > most_costed_counts) {
    return std::format("more than {} blocks on a node", most_costed_counts);
  }
  return "";
}

std::string cost_text(const Cost& cost) {
  std::string text = std::format("\n{:<16}{:>8}{:>16}{:>22}\n", count_of(cost.segments, "segment"), "rounds",
                                 "messages", "bytes");
  const auto add_row = [&text](std::string_view name, std::string_view rounds, const Traffic& traffic) {
    text += std::format("{:<16}{:>8}{:>16}{:>22}\n", name, rounds, traffic.messages, traffic.bytes);
  };
  add_row("between nodes", cost.rounds ? std::to_string(cost.rounds->between_nodes) : "?",
          cost.between_nodes);
  add_row("on nodes", cost.rounds ? std::to_string(cost.rounds->on_node) : "?", cost.on_node);
  add_row("busiest link", "", cost.busiest_link);
  add_row("busiest rank", "", cost.busiest_rank);
  if (cost.sampled) text += "Estimated from a sample of the ranks.\n";
  return text;
}

}  // namespace

Explanation explain(const Question& question, const Rules& rules) {
  const Shape& shape = question.shape;
  check_shape(shape);
  const Query query{
      question.collective, question.mode,
      has_common_size(question.collective) ? saturating_multiply(question.bytes, shape.ranks) : 0,
      question.commutative};
  const Selector selector({&rules}, shape, question.cpu, question.is_reproducible);
  const Decision& decision = selector.decide(query);
  Explanation explanation{.question = question, .why_no_cost = reason_for_no_cost(question, decision)};
  for (const Rule* rule : {decision.whole, decision.intra, decision.inter}) {
    if (rule != nullptr) explanation.stages.push_back({rule, selector.passed_over(query, rule->level)});
  }
  if (std::ranges::any_of(explanation.stages, [](const auto& stage) { return stage.winner->is_candidate; })) {
    for (const Decision& candidate :
         decision.candidates != nullptr ? decision.candidates->decisions : std::vector{decision})
      explanation.candidates.push_back(spell(candidate));
  }
  if (explanation.why_no_cost.empty()) {
    const Bytes unit = is_reduction(question.collective) ? std::gcd(question.bytes, sizeof(double)) : 1;
    explanation.cost = cost_of(layout_of(shape), {.collective = question.collective,
                                                  .decision = decision,
                                                  .bytes = question.bytes,
                                                  .unit = unit,
                                                  .commutative = question.commutative,
                                                  .mode = question.mode,
                                                  .is_reproducible = question.is_reproducible});
  }
  return explanation;
}

std::string explanation_text(const Explanation& explanation) {
  const Question& question = explanation.question;
  std::string text = std::format("{} mode={} nodes={} ppn={} ranks={} bytes={}\n",
                                 name_of(question.collective), name_of(question.mode), question.shape.nodes,
                                 question.shape.ppn, question.shape.ranks, question.bytes);
  for (const auto& [winner, passed_over] : explanation.stages) {
    const std::string level =
        winner->level == Level::whole ? "" : std::format("level={} ", name_of(winner->level));
    for (const auto& [rule, need] : passed_over) {
      text += std::format("  {}passed over: {} ({}) needs {}\n", level, rule->algorithm->name,
                          printable(rule->origin.spell()), describe(need));
    }
    text += std::format("  {}-> {} ({})\n", level, spell(*winner->algorithm, winner->parameters),
                        printable(winner->provenance()));
  }
  if (explanation.candidates.size() == 1) text += "  auto has no other candidate here.\n";
  if (explanation.candidates.size() > 1)
    text += std::format("  auto starts on that, and may try:\n    {}\n",
                        join(explanation.candidates | std::views::drop(1), "\n    "));
  if (const auto substitution = explanation.cost.and_then(&Cost::substitution))
    text += std::format("  runs {} instead: {}\n", substitution->algorithm, substitution->reason);
  return text + (explanation.cost ? cost_text(*explanation.cost)
                                  : std::format("\nNo cost: {}.\n", explanation.why_no_cost));
}

}  // namespace tutti::cli
