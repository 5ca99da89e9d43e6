#include "cli/list.hpp"

#include <algorithm>
#include <format>

#include "coll_base/join.hpp"

namespace tutti::cli {
namespace {

constexpr std::string_view cost_legend =
    "Costs: p ranks, N nodes, radix k, n bytes in the vector, b in a block, m segments.\n";

std::string spell_value(const ParameterSpec& spec, std::uint64_t value) {
  return is_size(spec.parameter) ? spell_size(value) : std::to_string(value);
}

std::string spell_preset(const ParameterSpec& spec) {
  return std::format("{}={}", name_of(spec.parameter), spell_value(spec, spec.preset));
}

std::string spell_range(const ParameterSpec& spec) {
  return std::format("{}..{}", spell_value(spec, spec.least), spell_value(spec, spec.most));
}

std::vector<std::string> stock_names_of(const Algorithm& algorithm) {
  std::vector<std::string> names;
  for (const auto& [component, stock] : {std::pair{"tuned", algorithm.tuned}, {"libnbc", algorithm.libnbc}}) {
    if (stock.id == 0) continue;
    const bool differs = !stock.name.empty() && stock.name != algorithm.name;
    names.push_back(
        std::format("{} {}{}", component, stock.id, differs ? std::format(" ({})", stock.name) : ""));
  }
  return names;
}

template <class Words>
std::string labelled(std::string_view label, const Words& words) {
  return words.empty() ? "" : std::format("      {:<9}{}\n", label, join(words, ", "));
}

std::string entry_text(const Algorithm& algorithm) {
  std::string text = std::format("  {}: {}\n", algorithm.name, algorithm.summary);
  text += labelled("levels", level_names_of(algorithm)) + labelled("aliases", algorithm.aliases) +
          labelled("stock", stock_names_of(algorithm)) + labelled("needs", needs_of(algorithm));
  if (!algorithm.cost.empty()) text += labelled("cost", std::array{algorithm.cost});
  for (const ParameterSpec& spec : algorithm.parameters) {
    text += std::format("      {} ({}): {}\n", spell_preset(spec), spell_range(spec), spec.meaning);
  }
  return text;
}

std::string entry_row(const Algorithm& algorithm) {
  std::vector<std::string_view> names{algorithm.name};
  names.insert(names.end(), algorithm.aliases.begin(), algorithm.aliases.end());
  std::vector<std::string> presets;
  for (const ParameterSpec& spec : algorithm.parameters) presets.push_back('`' + spell_preset(spec) + '`');
  return std::format("| `{}` | {} | {} | {} | {} | {} | {} |\n", join(names, "`, `"),
                     join(level_names_of(algorithm), ", "), algorithm.summary, join(presets, " "),
                     join(needs_of(algorithm), ", "), algorithm.cost, join(stock_names_of(algorithm), ", "));
}

std::string parameter_rows(std::span<const Collective> collectives) {
  std::vector<std::string> rows;
  for (const Collective collective : collectives) {
    for (const Algorithm& algorithm : algorithms_of(collective)) {
      for (const ParameterSpec& spec : algorithm.parameters) {
        rows.push_back(
            std::format("| `{}` | {} | {} |\n", name_of(spec.parameter), spell_range(spec), spec.meaning));
      }
    }
  }
  std::sort(rows.begin(), rows.end());
  return join(std::ranges::subrange(rows.begin(), std::unique(rows.begin(), rows.end())), "");
}

}  // namespace

std::vector<std::string_view> level_names_of(const Algorithm& algorithm) {
  std::vector<std::string_view> names;
  for (const Level level : all_levels) {
    if (algorithm.levels.contains(level)) names.push_back(name_of(level));
  }
  return names;
}

std::vector<std::string_view> needs_of(const Algorithm& algorithm) {
  std::vector<std::string_view> needs;
  for (const Need need : first_values<Need, index_of(Need::commutative_or_consecutive) + 1>()) {
    if (algorithm.needs.contains(need)) needs.push_back(describe(need));
  }
  return needs;
}

std::string catalogue_text(std::span<const Collective> collectives) {
  std::string text;
  for (const Collective collective : collectives) {
    text += std::format("{}\n", name_of(collective));
    for (const Algorithm& algorithm : algorithms_of(collective)) text += entry_text(algorithm);
    text += '\n';
  }
  return text.append(cost_legend);
}

std::string catalogue_markdown(std::span<const Collective> collectives) {
  std::string text = std::format(R"(# Algorithms

<!-- Written by `tutti list --markdown`. Change the catalogue, then run `make algorithms-page`. -->

A rule can name any of these for blocking, nonblocking and persistent calls. `whole` is the user's call; `intra` and
`inter` are the on-node and between-node stages of `han`. A rule is passed over for a call that lacks what its algorithm
needs. Parameters are shown with their presets; `tutti list COLLECTIVE` gives each one's range and meaning for that
algorithm. The last column has the algorithm's id in Open MPI's own components.

{})",
                                 cost_legend);
  for (const Collective collective : collectives) {
    text += std::format("\n## {}\n\n| Name | Levels | Idea | Parameters | Needs | Cost | Stock id |\n",
                        name_of(collective));
    text += "|---|---|---|---|---|---|---|\n";
    for (const Algorithm& algorithm : algorithms_of(collective)) text += entry_row(algorithm);
  }
  return text + "\n## Parameters\n\n| Name | Range | Meaning |\n|---|---|---|\n" +
         parameter_rows(collectives);
}

}  // namespace tutti::cli
