// How close `auto` comes to the best fixed choice after 500 calls:
//
//   mpirun ... tutti run learning COLLECTIVE:BYTES...
//
// The fixed choices are the tuner's starters and auto's own candidates. A short pass picks the finalists,
// which are then timed in steady loops, in turns with `auto`.
#include <algorithm>
#include <deque>
#include <format>
#include <print>
#include <ranges>

#include "cli/bench/trial.hpp"
#include "cli/tune/candidates.hpp"
#include "coll_base/rules/words.hpp"
#include "coll_base/statistics.hpp"
#include "verify/workload.hpp"

namespace tutti::bench {
namespace {

constexpr int calls_to_learn = 500;

tune::Candidate candidate_of(const Decision& decision) {
  const auto of = [](const Rule* rule) {
    return rule == nullptr ? "" : spell(*rule->algorithm, rule->parameters);
  };
  return {of(decision.whole), of(decision.intra), of(decision.inter)};
}

/// The starting choice comes first.
std::vector<tune::Candidate> fixed_choices(const Cell& cell, const Shape& shape) {
  const Selector defaults({}, shape, this_cpu());
  const Decision& start = defaults.decide(
      {cell.collective, cell.mode, has_common_size(cell.collective) ? cell.bytes * shape.ranks : 0});
  std::vector<tune::Candidate> choices;
  for (const Decision& each : start.candidates != nullptr ? start.candidates->decisions : std::vector{start})
    choices.push_back(candidate_of(each));
  const Layout layout = layout_of(shape);
  choices.append_range(
      tune::CandidateSpace({shape.nodes, shape.ppn, shape.ranks, cell.collective, cell.mode}, layout, {})
          .starters(cell.bytes));
  return choices;
}

struct Outcome {
  double start_over_best;
  double auto_over_best;
};

Outcome measure(const Referee& world, const Cell& cell, Memory& memory) {
  constexpr std::size_t finalists = 3;
  const std::vector<tune::Candidate> choices = fixed_choices(cell, world.shape());
  std::deque<Contender> fixed;
  for (const tune::Candidate& choice : choices)
    fixed.emplace_back(world.communicator(), with_rules(rule_text(cell.collective, choice)));
  const Contender learner(world.communicator(), {});
  Trial trial(world, cell, {.batch = 1}, memory);
  const auto time = [&](const std::vector<const Contender*>& contenders, int rounds, int calls) {
    trial.steady_calls = calls;
    std::vector<double> medians;
    for (const Timing& timing : trial.run(contenders, rounds).timings)
      medians.push_back(median(timing.seconds));
    return medians;
  };
  // A sample runs half as many calls again before those that it times.
  const double each = time({&learner}, 1, calls_to_learn * 2 / 3 - 2)[0];
  const int calls = std::clamp(static_cast<int>(0.008 / each), 3, 200);

  std::vector<const Contender*> field(
      std::from_range, fixed | std::views::transform([](const Contender& one) { return &one; }));
  const std::vector<double> first_pass = time(field, 2, calls / 2);
  std::vector<std::size_t> order(std::from_range, std::views::iota(0UZ, choices.size()));
  std::ranges::sort(order, {}, [&](std::size_t index) { return first_pass[index]; });
  order.resize(std::min(order.size(), finalists));
  field = {&learner, &fixed[0]};
  for (const std::size_t index : order) field.push_back(&fixed[index]);
  const std::vector<double> seconds = time(field, 7, calls);
  const auto best = std::min_element(seconds.begin() + 1, seconds.end());
  if (world.rank() == 0) {
    std::print("{:<22}{:>8}{:>12.1f}{:>8.2f}{:>8.2f}  {}\n", name_of(cell.collective), spell_size(cell.bytes),
               *best * 1e6, seconds[1] / *best, seconds[0] / *best,
               choices[best == seconds.begin() + 1 ? 0 : order[best - seconds.begin() - 2]].label());
  }
  return {seconds[1] / *best, seconds[0] / *best};
}

cli::ExitCode run(const Referee& world, std::span<char*> words) {
  if (world.rank() == 0)
    std::print("{:<22}{:>8}{:>12}{:>8}{:>8}  {}\n", "call", "bytes", "best us", "start", "auto",
               "best fixed choice");
  Memory memory;
  std::vector<double> starts;
  std::vector<double> autos;
  for (const std::string_view word : words) {
    const std::size_t colon = word.find(':');
    const Cell cell{find_name<Collective>(collective_names, word.substr(0, colon)).value(), Mode::blocking,
                    parse_size(word.substr(colon + 1)).value()};
    const auto [start, learned] = measure(world, cell, memory);
    starts.push_back(start);
    autos.push_back(learned);
  }
  if (world.rank() == 0)
    std::print("{:<42}{:>8.3f}{:>8.3f}\n", "geometric mean", geometric_mean(starts), geometric_mean(autos));
  return cli::ExitCode::fine;
}

}  // namespace
}  // namespace tutti::bench

int main(int argc, char** argv) {
  using tutti::bench::Referee;
  return static_cast<int>(tutti::bench::run_job(
      [&](const Referee& world) { return tutti::bench::run(world, {argv + 1, argv + argc}); }));
}
