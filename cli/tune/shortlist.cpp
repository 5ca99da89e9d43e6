#include "cli/tune/shortlist.hpp"

#include <algorithm>
#include <limits>
#include <optional>

#include "cli/bench/cell.hpp"
#include "coll_base/statistics.hpp"
#include "verify/cost.hpp"

namespace tutti::tune {
namespace {

/// Hopeless is what loses by this factor on each of the extreme machines.
constexpr double hopeless_factor = 2;
/// A few milliseconds for each setup. Larger plans are sampled, and not replayed.
constexpr std::uint64_t step_budget = 20'000;

/// An algorithm that gives each rank a share of the vector skips most of its messages while there are fewer
/// elements than ranks. It may then win, and be twice as slow with one more element or with a narrower type.
bool has_empty_shares(const Layout& layout, Workload workload, const Cost& cost) {
  const Bytes enough = workload.unit * layout.shape().ranks;
  if (!is_vector(workload.collective) || workload.bytes >= enough) return false;
  workload.bytes = enough;
  const Cost full = cost_of(layout, workload, step_budget);
  return full.segments == cost.segments && (full.between_nodes.messages > cost.between_nodes.messages ||
                                            full.on_node.messages > cost.on_node.messages);
}

}  // namespace

Shortlist::Entry Shortlist::appraise(const Rules& setup) const {
  const Decision decision =
      setup.size() == 1 ? Decision{setup.data()} : Decision{setup.data(), &setup[1], &setup[2]};
  const Workload workload{.collective = setup.front().collective(),
                          .decision = decision,
                          .bytes = bytes_,
                          .unit = bench::element_size(bytes_),
                          .mode = mode_};
  const Cost cost = cost_of(layout_, workload, step_budget);

  Entry entry{setup, {}, {}, !has_empty_shares(layout_, workload, cost)};
  entry.is_replayed = !cost.sampled;
  std::ranges::transform(extreme_machines, entry.estimates.begin(), [&](const Machine& machine) {
    const auto seconds =
        entry.is_replayed ? estimate_seconds(layout_, workload, machine, step_budget) : std::nullopt;
    entry.is_replayed = seconds.has_value();
    return seconds.value_or(bottleneck_seconds(cost, machine));
  });
  auto& [algorithms, figures] = entry.signature;
  figures = {cost.segments, static_cast<std::uint64_t>(cost.rounds.value_or(Rounds{}).between_nodes),
             static_cast<std::uint64_t>(cost.rounds.value_or(Rounds{}).on_node)};
  for (const Traffic& traffic : {cost.on_node, cost.between_nodes, cost.busiest_rank, cost.busiest_link}) {
    figures.insert(figures.end(), {traffic.messages, traffic.bytes});
  }
  // These parameters do not show in the costs.
  const Bytes largest_piece = is_vector(workload.collective) ? bytes_ : bytes_ * layout_.shape().ranks;
  for (const Rule& rule : setup) {
    const auto if_below = [&rule](Parameter parameter, std::uint64_t limit) {
      return rule.parameters[parameter] < limit ? rule.parameters[parameter] : 0;
    };
    algorithms.push_back(rule.algorithm);
    figures.insert(figures.end(),
                   {std::min(rule.parameters[Parameter::window], cost.segments),
                    if_below(Parameter::requests, cost.busiest_rank.messages),
                    largest_piece > Machine().eager_limit ? rule.parameters[Parameter::eager] : 0,
                    if_below(Parameter::single_copy, largest_piece + 1),
                    if_below(Parameter::segment, rule.algorithm->is_for_shared_memory ? largest_piece : 0)});
  }
  return entry;
}

void Shortlist::keep(Entry entry) {
  if (signatures_.insert(entry.signature).second) entries_.push_back(std::move(entry));
}

void Shortlist::add(const Rules& setup) { keep(appraise(setup)); }

void Shortlist::add_rival(const Rules& setup) {
  Entry entry = appraise(setup);
  entry.is_listed = false;
  keep(std::move(entry));
}

void Shortlist::add_best_improvement(const Rules& setup, std::span<const Rules> others) {
  constexpr double clearly = 1.1;
  if (others.empty()) return;
  double to_beat = geometric_mean(appraise(setup).estimates) / clearly;
  std::optional<Entry> best;
  for (const Rules& other : others) {
    Entry entry = appraise(other);
    if (const double mean = geometric_mean(entry.estimates); mean < to_beat) {
      to_beat = mean;
      best = std::move(entry);
    }
  }
  if (best) keep(std::move(*best));
}

std::vector<Rules> Shortlist::distinct() const {
  std::vector<Rules> setups;
  for (const Entry& entry : entries_) {
    if (entry.is_listed) setups.push_back(entry.setup);
  }
  return setups;
}

std::vector<Rules> Shortlist::hopeful() const {
  Estimates best;
  best.fill(std::numeric_limits<double>::infinity());
  // A bottleneck's time is less than the whole, so it is no fair mark for those that were replayed.
  const bool is_any_replayed = std::ranges::any_of(entries_, &Entry::is_replayed);
  for (const Entry& entry : entries_) {
    if (is_any_replayed && !entry.is_replayed) continue;
    for (std::size_t machine = 0; machine < best.size(); ++machine) {
      best[machine] = std::min(best[machine], entry.estimates[machine]);
    }
  }
  const auto is_hopeless = [](double own, double least) { return own > least * hopeless_factor; };
  std::vector<Rules> setups;
  for (const Entry& entry : entries_) {
    if (entry.is_listed &&
        !std::equal(entry.estimates.begin(), entry.estimates.end(), best.begin(), is_hopeless)) {
      setups.push_back(entry.setup);
    }
  }
  return setups;
}

}  // namespace tutti::tune
