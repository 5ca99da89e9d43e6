#include "cli/tune/candidates.hpp"

#include <algorithm>
#include <format>

#include "cli/tune/shortlist.hpp"
#include "coll_base/rules/sources.hpp"

namespace tutti::tune {
namespace {

constexpr Bytes kib = 1024;

std::vector<std::uint64_t> values_to_try(Parameter parameter) {
  switch (parameter) {
    case Parameter::segment: return {0, 8 * kib, 32 * kib, 128 * kib, 512 * kib};
    case Parameter::window: return {1, max_window};
    case Parameter::radix: return {2, 3, 4, 8, 16};
    case Parameter::fanout: return {1, 2, 4, 8};
    case Parameter::requests: return {0, 2, 8};
    case Parameter::lanes: return {1, 2, 4, 8, 16};
    case Parameter::aggregate: return {0, kib, 16 * kib, 128 * kib};
    case Parameter::single_copy: return {0, 16 * kib};
    case Parameter::eager: return {0, 1};
    case Parameter::announce:
    case Parameter::ordered:
    case Parameter::stretch: break;  // not a matter of speed
  }
  return {};
}

Candidate candidate_of(const Rules& setup) {
  const auto at = [&setup](Level level) {
    const std::size_t stage = index_of(level);
    return stage < setup.size() ? spell(*setup[stage].algorithm, setup[stage].parameters) : "";
  };
  return {at(Level::whole), at(Level::intra), at(Level::inter)};
}

std::vector<Candidate> candidates_of(const std::vector<Rules>& setups) {
  std::vector<Candidate> candidates(setups.size());
  std::transform(setups.begin(), setups.end(), candidates.begin(), candidate_of);
  return candidates;
}

/// A bcast that is cut into segments must announce its size, or a receiver could not name more room.
void announce_where_cut(Rules& setup, Bytes bytes) {
  for (std::size_t stage = 0; stage < setup.size(); ++stage) {
    Parameters& parameters = setup[stage].parameters;
    if (setup[stage].algorithm->find(Parameter::announce) != nullptr)
      parameters[Parameter::announce] =
          parameters[Parameter::segment] != 0 || (stage > 0 && bytes >= least_long_from_root);
  }
}

void append(std::vector<Rules>& setups, const std::vector<Rules>& more) {
  setups.insert(setups.end(), more.begin(), more.end());
}

}  // namespace

std::string rule_text(Collective collective, const Candidate& candidate) {
  if (candidate.intra.empty()) return std::format("{}->{}", name_of(collective), candidate.whole);
  return std::format("{0}->{1};{0} level=intra->{2};{0} level=inter->{3}", name_of(collective),
                     candidate.whole, candidate.intra, candidate.inter);
}

Rules rules_of(Collective collective, const Candidate& candidate) {
  Rules rules = load_inline_rules(rule_text(collective, candidate), "candidate").rules;
  if (rules.empty() || rules.size() != (rules.front().algorithm->has_stages ? all_levels.size() : 1))
    return {};
  for (std::size_t stage = 0; stage < rules.size(); ++stage) {
    const Rule& rule = rules[stage];
    if (rule.collective() != collective || rule.level != all_levels[stage] || !rule.algorithm->has_plans())
      return {};
  }
  return rules;
}

CandidateSpace::CandidateSpace(const Series& series, const Layout& layout, std::span<const std::string> names)
    : series_(series),
      layout_(layout),
      names_(names),
      defaults_({}, layout.shape(), this_cpu()),
      staged_({&only_han_}, layout.shape(), this_cpu()) {}

Query CandidateSpace::query_of(Bytes bytes) const {
  return {series_.collective, series_.mode, has_common_size(series_.collective) ? bytes * series_.ranks : 0};
}

Rules CandidateSpace::default_setup(Bytes bytes) const {
  const Decision decision = defaults_.decide(query_of(bytes));
  if (decision.intra == nullptr) return {*decision.whole};
  return {*decision.whole, *decision.intra, *decision.inter};
}

Candidate CandidateSpace::by_default(Bytes bytes) const { return candidate_of(default_setup(bytes)); }

bool CandidateSpace::can_run(const Algorithm& algorithm, Level level) const {
  if (!algorithm.levels.contains(level) || !algorithm.has_plans()) return false;
  if (level == Level::inter) return !unmet_need(algorithm, {series_.nodes, 1, series_.nodes}, true);
  const auto is_named = [&](const std::string& name) {
    return find_algorithm(series_.collective, level, name) == &algorithm;
  };
  if (level == Level::whole && !names_.empty() && std::none_of(names_.begin(), names_.end(), is_named))
    return false;
  // With one rank on each node, `han` is only another name for its stage between nodes.
  return !unmet_need(algorithm, layout_.shape(), true) && !(algorithm.has_stages && series_.ppn == 1);
}

bool CandidateSpace::admits(const Candidate& candidate) const {
  const Rules setup = rules_of(series_.collective, candidate);
  return !setup.empty() && std::all_of(setup.begin(), setup.end(), [this](const Rule& rule) {
    return can_run(*rule.algorithm, rule.level);
  });
}

std::vector<Rules> CandidateSpace::with_each_algorithm(const Rules& setup, std::size_t stage,
                                                       Bytes bytes) const {
  std::vector<Rules> setups;
  for (const Algorithm& algorithm : algorithms_of(series_.collective)) {
    if (!can_run(algorithm, all_levels[stage])) continue;
    Rule& changed = setups.emplace_back(setup)[stage];
    changed.algorithm = &algorithm;
    changed.parameters = algorithm.presets();
    announce_where_cut(setups.back(), bytes);
  }
  return setups;
}

std::vector<Rules> CandidateSpace::with_each_value(const Rules& setup, std::size_t stage,
                                                   const ParameterSpec& spec, Bytes bytes) const {
  const Bytes largest_message = is_vector(series_.collective) ? bytes : bytes * series_.ranks * series_.ppn;
  std::vector<Rules> setups;
  for (const std::uint64_t value : values_to_try(spec.parameter)) {
    if (value < spec.least || value > spec.most || value == setup[stage].parameters[spec.parameter]) continue;
    if (spec.parameter == Parameter::segment && value >= largest_message) continue;
    setups.emplace_back(setup)[stage].parameters[spec.parameter] = value;
    announce_where_cut(setups.back(), bytes);
  }
  return setups;
}

std::vector<Rules> CandidateSpace::presets(Bytes bytes) const {
  std::vector<Rules> setups = with_each_algorithm(Rules(1), 0, bytes);
  for (Rules& setup : setups) {
    if (!setup.front().algorithm->has_stages) continue;
    setup.push_back(*staged_.decide(query_of(bytes)).intra);
    setup.push_back(*staged_.decide(query_of(bytes)).inter);
  }
  return setups;
}

std::vector<Rules> CandidateSpace::one_step_from(const Rules& setup, Bytes bytes) const {
  std::vector<Rules> setups;
  for (std::size_t stage = 0; stage < setup.size(); ++stage) {
    for (const ParameterSpec& spec : setup[stage].algorithm->parameters) {
      append(setups, with_each_value(setup, stage, spec, bytes));
    }
    if (stage > 0) append(setups, with_each_algorithm(setup, stage, bytes));
  }
  return setups;
}

std::vector<Candidate> CandidateSpace::starters(Bytes bytes) const {
  Shortlist shortlist(layout_, series_.mode, bytes);
  shortlist.add_rival(default_setup(bytes));
  for (const Rules& setup : presets(bytes)) {
    shortlist.add(setup);
    if (const ParameterSpec* segment = setup.front().algorithm->find(Parameter::segment)) {
      shortlist.add_best_improvement(setup, with_each_value(setup, 0, *segment, bytes));
    }
  }
  return candidates_of(shortlist.hopeful());
}

std::vector<Candidate> CandidateSpace::variants(std::span<const Candidate> parents, Bytes bytes) const {
  Shortlist shortlist(layout_, series_.mode, bytes);
  for (const Candidate& parent : parents) shortlist.add_rival(rules_of(series_.collective, parent));
  for (const Candidate& parent : parents) {
    if (!admits(parent)) continue;
    for (const Rules& setup : one_step_from(rules_of(series_.collective, parent), bytes))
      shortlist.add(setup);
  }
  return candidates_of(shortlist.hopeful());
}

std::vector<Candidate> CandidateSpace::all(Bytes bytes) const {
  Shortlist shortlist(layout_, series_.mode, bytes);
  shortlist.add_rival(default_setup(bytes));
  for (const Rules& preset : presets(bytes)) {
    std::vector<Rules> setups{preset};
    if (preset.size() > 1) append(setups, with_each_algorithm(preset, index_of(Level::inter), bytes));
    for (const ParameterSpec& spec : preset.front().algorithm->parameters) {
      for (const Rules& setup : std::vector(setups)) append(setups, with_each_value(setup, 0, spec, bytes));
    }
    append(setups, one_step_from(preset, bytes));
    for (const Rules& setup : setups) shortlist.add(setup);
  }
  return candidates_of(shortlist.distinct());
}

}  // namespace tutti::tune
