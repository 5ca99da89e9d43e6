#include "cli/bench/sweep.hpp"

#include <algorithm>
#include <cstdio>
#include <deque>
#include <format>
#include <print>

#include "cli/bench/results.hpp"
#include "cli/bench/trial.hpp"
#include "coll_base/atomic_file.hpp"

namespace tutti::bench {
namespace {

constexpr double milli = 1e-3;

Row measure(Trial& trial, const Cell& cell, std::span<const Contender* const> contenders,
            const Options& options) {
  const double budget = options.cell_ms * milli;
  std::vector<Timing> timings(contenders.size());
  const auto run = [&](int rounds) {
    const Rounds result = trial.run(contenders, rounds);
    for (std::size_t index = 0; index < timings.size(); ++index) timings[index].append(result.timings[index]);
    return result.elapsed;
  };
  // The first calls build plans, open connections and mailboxes, and fault in pages.
  constexpr int most_warm_up_rounds = 24;
  double warming = 0;
  for (int round = 0; round < most_warm_up_rounds && warming <= budget; ++round) warming += run(1);
  for (Timing& timing : timings) timing.seconds.clear();

  const double elapsed = run(options.fewest_rounds);
  const double affordable = std::min<double>(budget / elapsed * options.fewest_rounds, options.most_rounds);
  if (const int more = static_cast<int>(affordable) - options.fewest_rounds; more > 0) run(more);
  return summarise(cell, timings);
}

bool is_same_call(const Cell& left, const Cell& right) {
  return left.collective == right.collective && left.mode == right.mode;
}

/// Judges by the previous size, once that is large enough for time to grow in step with it.
bool would_be_too_slow(const Cell& cell, const std::vector<Row>& rows, const Options& options) {
  constexpr Bytes bandwidth_bound = Bytes{64} << 10;
  if (rows.empty() || !is_same_call(rows.back().cell, cell)) return false;
  const Row& previous = rows.back();
  const double growth = static_cast<double>(std::max(cell.bytes, bandwidth_bound)) /
                        static_cast<double>(std::max(previous.cell.bytes, bandwidth_bound));
  return std::any_of(previous.figures.begin(), previous.figures.end(), [&](const Figures& figures) {
    return figures.median_us * milli * growth > options.longest_call_ms;
  });
}

}  // namespace

cli::ExitCode sweep(const Referee& world, const Options& options) {
  const int ranks = world.shape().ranks;
  if (options.variation.root >= ranks) throw JobError(std::format("--root must be below {}", ranks));
  if (!options.output.empty()) world.on_first_rank([&] { require_writable(options.output); });

  Results results{.library = library_name(), .shape = world.shape(), .contenders = options.contenders};
  results.contenders.insert(results.contenders.end(), options.rules.begin(), options.rules.end());
  std::deque<Contender> owned;
  std::vector<const Contender*> contenders;
  const auto enter = [&](const Hint& hint) {
    contenders.push_back(&owned.emplace_back(MPI_COMM_WORLD, hint, options.variation.communicators));
  };
  for (const std::string& name : options.contenders) {
    enter(is_served_by_tutti(name) ? Hint{} : without_tutti());
    owned.back().repeats_calls = name == "repeated";
  }
  for (const std::string& rules : options.rules) enter(with_rules(rules));

  const Printer& screen = printer_for(options.output.empty() ? options.format : Format::table);
  const auto show = [&](const std::string& text) {
    if (world.rank() != 0) return;
    std::print("{}", text);
    std::fflush(stdout);
  };
  show(screen.head(results));

  const Bytes allowance = world.memory_allowance(options.memory);
  Memory memory;
  bool all_right = true;
  for (const Cell& cell : options.cells) {
    if (!results.skipped.empty() && is_same_call(results.skipped.back().cell, cell)) continue;
    if (!fits(cell, options.variation, ranks, allowance)) {
      results.skipped.push_back({cell, "too large for --memory, the node's memory or MPI's counts"});
    } else if (would_be_too_slow(cell, results.rows, options)) {
      results.skipped.push_back({cell, "a call would take longer than --longest-call"});
    } else {
      Trial trial(world, cell, options.variation, memory);
      const Row& row = results.rows.emplace_back(measure(trial, cell, contenders, options));
      for (const Figures& figures : row.figures) all_right = all_right && figures.is_right;
      show(screen.row(results, row));
    }
  }

  show(screen.foot(results));
  if (!options.output.empty()) {
    world.on_first_rank([&] { replace_file(options.output, printer_for(options.format).whole(results)); });
  }
  if (!all_right) throw JobError("a contender gave a wrong result");
  return cli::ExitCode::fine;
}

}  // namespace tutti::bench
