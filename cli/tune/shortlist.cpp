#include "cli/tune/shortlist.hpp"

#include <algorithm>
#include <limits>
#include <optional>

#include "cli/bench/cell.hpp"
#include "cli/bench/statistics.hpp"
#include "coll_base/verify/cost.hpp"

namespace tutti::tune {
namespace {

/// Hopeless is what loses by this factor on every machine below.
constexpr double hopeless_factor = 2;
/// About 2 ms for each setup. Larger plans are sampled.
constexpr std::uint64_t step_budget = 20'000;

/// Seconds for each of these. The real machine is not known yet, so the three stand for the extremes.
struct Prices {
  double round;         ///< between nodes
  double rank_message;  ///< of the busiest rank, and for a round on a node
  double rank_byte;
  double link_byte;
  double any_message;  ///< between nodes, wherever it is: for cores or switches that are shared
  double any_byte;
};
constexpr std::array<Prices, 3> machines{{{1.5e-6, 0.2e-6, 1 / 8e9, 1 / 12.5e9, 0, 0},
                                          {30e-6, 2e-6, 1 / 8e9, 1 / 0.1e9, 0, 0},
                                          {10e-6, 2e-6, 1 / 8e9, 0, 5e-6, 1 / 8e9}}};

double seconds_of(const Cost& cost, const Prices& price) {
  const auto real = [](std::uint64_t count) { return static_cast<double>(count); };
  const Rounds rounds = cost.rounds.value_or(Rounds{});
  // A chain of messages takes each one's time, even if no link carries more than one.
  const double mean_message =
      real(cost.between_nodes.bytes) / std::max(real(cost.between_nodes.messages), 1.0);
  const double link_bytes = std::max(real(cost.busiest_link.bytes), rounds.between_nodes * mean_message);
  return rounds.between_nodes * price.round +
         (rounds.on_node + real(cost.busiest_rank.messages)) * price.rank_message +
         real(cost.busiest_rank.bytes) * price.rank_byte + link_bytes * price.link_byte +
         real(cost.between_nodes.messages) * price.any_message +
         real(cost.on_node.bytes + cost.between_nodes.bytes) * price.any_byte;
}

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
                          .unit = bench::element_size(bytes_)};
  const Cost cost = cost_of(layout_, workload, step_budget);

  Entry entry{setup, {}, {}, !has_empty_shares(layout_, workload, cost)};
  std::transform(machines.begin(), machines.end(), entry.estimates.begin(),
                 [&cost](const Prices& prices) { return seconds_of(cost, prices); });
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
    figures.insert(figures.end(), {std::min(rule.parameters[Parameter::window], cost.segments),
                                   if_below(Parameter::requests, cost.busiest_rank.messages),
                                   if_below(Parameter::single_copy, largest_piece + 1)});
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
  double to_beat = bench::geometric_mean(appraise(setup).estimates) / clearly;
  std::optional<Entry> best;
  for (const Rules& other : others) {
    Entry entry = appraise(other);
    if (const double mean = bench::geometric_mean(entry.estimates); mean < to_beat) {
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
  for (const Entry& entry : entries_) {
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
