#include "cli/tune/session.hpp"

#include <algorithm>
#include <filesystem>
#include <format>
#include <stdexcept>

#include "cli/tune/ranges.hpp"
#include "cli/tune/rule_file.hpp"
#include "cli/tune/targets.hpp"
#include "coll_base/atomic_file.hpp"
#include "coll_base/rules/words.hpp"
#include "coll_base/statistics.hpp"
#include "observe/file.hpp"

namespace tutti::tune {
namespace {

namespace fs = std::filesystem;

std::size_t count_points(const Measurements& measurements) {
  std::size_t count = 0;
  for (const auto& [series, points] : measurements) count += points.size();
  return count;
}

void require_separate_files(const Options& options) {
  const auto same = [](const std::string& left, const std::string& right) {
    return !right.empty() &&
           fs::weakly_canonical(fs::absolute(left)) == fs::weakly_canonical(fs::absolute(right));
  };
  std::vector<std::string> inputs = options.merged;
  inputs.insert(inputs.end(), {options.measurements, options.profile});
  for (const std::string& input : inputs) {
    if (same(options.output, input))
      throw std::runtime_error(std::format("the rules would overwrite {}", input));
  }
}

Measurements load_earlier(const Options& options, const Announcer& say) {
  Measurements measurements;
  if (fs::exists(options.measurements)) {
    // Also for a restart, which must not replace some other kind of file.
    measurements = load_measurements(options.measurements);
    if (options.restart) {
      measurements.clear();
    } else {
      say(std::format("resuming with {} from {}; --restart discards them",
                      count_of(count_points(measurements), "point"), options.measurements));
    }
  }
  for (const std::string& path : options.merged) merge(measurements, load_measurements(path));
  return measurements;
}

/// Saves the measurements and shows the progress, at a pace that takes little of the budget.
class Checkpoints {
 public:
  Checkpoints(const Options& options, const Timer& timer, const Measurements& measurements,
              const Announcer& say)
      : options_(options), timer_(timer), measurements_(measurements), say_(say) {}

  void operator()(const Progress& progress) {
    constexpr double least_interval = 2;
    constexpr double work_per_save = 50;
    const double start = timer_.now();
    if (start < next_) return;
    save_measurements(options_.measurements, measurements_);
    next_ = start + std::max(least_interval, (timer_.now() - start) * work_per_save);
    say_(std::format("{} measured, {} to go, at most {:.0f} s left", progress.done, progress.pending,
                     std::max(options_.search.budget_seconds - start, 0.0)));
  }

 private:
  const Options& options_;
  const Timer& timer_;
  const Measurements& measurements_;
  const Announcer& say_;
  double next_ = 0;
};

void summarise(const Measurements& measurements, const Announcer& say) {
  std::vector<double> over_default;
  std::vector<double> over_stock;
  for (const auto& [series, points] : measurements) {
    for (const auto& [bytes, point] : points) {
      over_default.push_back(point.speedup());
      if (const Result* stock = point.result_of({"stock"})) {
        over_stock.push_back(stock->microseconds / point.result_of(point.winner)->microseconds);
      }
    }
  }
  if (over_default.empty()) return;
  say(std::format(
      "the winners at {} are {:.2f}x as fast as the defaults{} (geometric mean)",
      count_of(over_default.size(), "point"), geometric_mean(over_default),
      over_stock.empty() ? "" : std::format(" and {:.2f}x as fast as stock", geometric_mean(over_stock))));
}

/// Stock's faults are known, and no concern of the rules.
void require_right_results(const Measurements& measurements) {
  for (const auto& [series, points] : measurements) {
    for (const auto& [bytes, point] : points) {
      for (const Result& result : point.results) {
        if (result.is_right || result.candidate.is_stock()) continue;
        throw std::runtime_error(
            std::format("{} nodes={} ppn={} ranks={} bytes={} gave a wrong result with {}; no rule uses a "
                        "candidate that did",
                        bench::call_name(series.collective, series.mode), series.nodes, series.ppn,
                        series.ranks, bytes, printable(result.candidate.label())));
      }
    }
  }
}

/// Waiting for a late rank is nothing that an algorithm could save.
std::vector<Demand> demands_of(const profile::Profile& job) {
  std::vector<Demand> demands;
  for (const auto& [kind, totals] : job.rows) {
    demands.push_back({{kind.nodes, kind.ppn, kind.ranks, kind.collective, kind.mode},
                       totals.mean_call_bytes(),
                       std::max(totals.inside - totals.late, 0.0) / static_cast<double>(job.covered_ranks()),
                       static_cast<int>(totals.processes / kind.ranks)});
  }
  return demands;
}

double seconds_saved(std::span<const Demand> demands, const Measurements& measurements) {
  double saved = 0;
  for (Demand demand : demands) {
    if (demand.series.mode == Mode::persistent) demand.series.mode = Mode::nonblocking;
    const auto series = measurements.find(demand.series);
    if (series == measurements.end() || series->second.empty()) continue;
    const auto distance = [&](const auto& entry) {
      return std::max(entry.first, demand.bytes) - std::min(entry.first, demand.bytes);
    };
    const Point& nearest = std::ranges::min_element(series->second, {}, distance)->second;
    const auto has_a_rule = [&](const Range& range) {
      return range.candidate == nearest.winner && accepts({range.bytes}, demand.bytes);
    };
    if (std::ranges::any_of(winning_ranges(demand.series, series->second), has_a_rule))
      saved += demand.seconds * (1 - 1 / nearest.speedup());
  }
  return saved;
}

}  // namespace

void run_session(const Options& options, const Allocation& allocation, Timer& timer, const Announcer& say) {
  require_separate_files(options);
  require_writable(options.output);
  require_writable(options.measurements);
  Measurements measurements = load_earlier(options, say);
  const bool measures = options.search.budget_seconds > 0;
  const profile::Profile job =
      options.profile.empty() ? profile::Profile() : profile::load_all({&options.profile, 1});
  const std::vector<Demand> demands = demands_of(job);
  const Selection selection = !measures                 ? Selection()
                              : options.profile.empty() ? select_grid(options, allocation)
                                                        : select_demands(demands, options, allocation);
  timer.siblings = selection.siblings;
  for (const std::string& note : selection.notes) say(note);

  const Progress progress = search(selection.targets, allocation, options.search, timer, measurements,
                                   Checkpoints(options, timer, measurements, say));
  if (measurements.empty()) {
    throw std::runtime_error(std::format("nothing was measured, so {} is left as it was", options.output));
  }
  save_measurements(options.measurements, measurements);
  const TunedRules rules = rules_from(measurements);
  replace_file(options.output, rules.text);

  say(std::format("{} in {:.1f} s, saved in {}", count_of(progress.done, "measurement"), timer.now(),
                  options.measurements));
  if (progress.pending > 0) {
    say(std::format(
        "{} more did not fit the budget; run the same command again, or with a larger --budget, to go on",
        progress.pending));
  }
  summarise(measurements, say);
  for (const std::string& miss : rules.near_misses) say("dropped, as too small or not reliable: " + miss);
  if (!options.profile.empty())
    say(std::format("these rules would save about {:.3g} s of the profiled job's {:.3g} s",
                    seconds_saved(demands, measurements), job.elapsed));
  say(std::format("wrote {} to {}", count_of(rules.count, "rule"), options.output));
  require_right_results(measurements);
}

}  // namespace tutti::tune
