// The candidates that the catalogue offers for a series.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/tune/measurements.hpp"
#include "coll_base/rules/sources.hpp"
#include "coll_base/selector.hpp"

namespace tutti::tune {

/// The rules that ask for the candidate in every call: one, or three for `han`. All levels are spelled out,
/// so that the job's own rules have no say.
std::string rule_text(Collective collective, const Candidate& candidate);

/// The same rules, read. There are none for `stock`, or for what this release's catalogue lacks.
Rules rules_of(Collective collective, const Candidate& candidate);

class CandidateSpace {
 public:
  /// Only the named algorithms are tried for the whole call, or all if there is no name.
  CandidateSpace(const Series& series, const Layout& layout, std::span<const std::string> names);

  Candidate by_default(Bytes bytes) const;
  /// Whether it can run here, and may be tried.
  bool admits(const Candidate& candidate) const;

  /// Each algorithm with its presets, and with segments where those promise more; none that is hopeless.
  std::vector<Candidate> starters(Bytes bytes) const;
  /// Those that differ from a parent in one parameter or in one stage of `han`; none that is hopeless.
  std::vector<Candidate> variants(std::span<const Candidate> parents, Bytes bytes) const;
  /// Each algorithm with each combination of its parameters. For `han` these are crossed with the algorithms
  /// between nodes, and the stages' own parameters are varied one at a time.
  std::vector<Candidate> all(Bytes bytes) const;

 private:
  Rules default_setup(Bytes bytes) const;
  std::vector<Rules> presets(Bytes bytes) const;
  std::vector<Rules> one_step_from(const Rules& setup, Bytes bytes) const;
  std::vector<Rules> with_each_algorithm(const Rules& setup, std::size_t stage, Bytes bytes) const;
  std::vector<Rules> with_each_value(const Rules& setup, std::size_t stage, const ParameterSpec& spec,
                                     Bytes bytes) const;
  bool can_run(const Algorithm& algorithm, Level level) const;
  Query query_of(Bytes bytes) const;

  Series series_;
  const Layout& layout_;
  std::span<const std::string> names_;
  Selector defaults_;
  Rules only_han_ = load_inline_rules("* -> han", "candidate").rules;
  Selector staged_;  ///< for the stages that the defaults would give `han`
};

}  // namespace tutti::tune
