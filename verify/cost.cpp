#include "verify/cost.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numbers>
#include <numeric>

#include "verify/replay.hpp"

namespace tutti {
namespace {

void add(Traffic& sum, const Traffic& part, double times = 1) {
  sum.messages += std::llround(static_cast<double>(part.messages) * times);
  sum.bytes += std::llround(static_cast<double>(part.bytes) * times);
}

void raise(Traffic& most, const Traffic& one) {
  most = {std::max(most.messages, one.messages), std::max(most.bytes, one.bytes)};
}

/// What one rank, or one node, sends and receives.
struct Tally {
  Traffic local_out;
  Traffic local_in;
  Traffic remote_out;
  Traffic remote_in;

  void include(const Tally& part, double times) {
    add(local_out, part.local_out, times);
    add(local_in, part.local_in, times);
    add(remote_out, part.remote_out, times);
    add(remote_in, part.remote_in, times);
  }
};

Tally tally_of(const Steps& steps, const Layout& layout, int node) {
  Tally tally;
  const auto count = [&](bool is_outward, int rank, const Region& region) {
    if (layout.seat_of(rank).node == node)
      return add(is_outward ? tally.local_out : tally.local_in, {1, region.size()});
    add(is_outward ? tally.remote_out : tally.remote_in, {1, region.size()});
  };
  for (const Step& step : steps) {
    std::visit(Overloaded{[&](const Send& send) { count(true, send.rank, send.source); },
                          [&](const Share& share) {
                            for (const int rank : share.ranks) count(true, rank, share.source);
                          },
                          [&](const Receive& receive) { count(false, receive.rank, receive.target); },
                          [&](const Absorb& absorb) { count(false, absorb.rank, absorb.target); },
                          [](const auto& /*local step*/) {}},
               step);
  }
  return tally;
}

/// For a call whose phases are too many to record: the regular collective that moves the same blocks in the
/// same way, without the labels.
class RegularSibling {
 public:
  explicit RegularSibling(const Workload& irregular) : workload_(irregular) {
    using enum Collective;
    workload_.collective = is_alltoall(irregular.collective) ? alltoall
                           : irregular.collective == gatherv ? gather
                                                             : scatter;
    const Rule* const whole = irregular.decision.whole;
    const Rule* const intra = irregular.decision.intra;
    const Rule* const inter = irregular.decision.inter;
    workload_.decision = irregular.bytes > whole->parameters[Parameter::aggregate]
                             ? Decision{translate(*inter)}
                             : Decision{translate(*whole), translate(*intra), translate(*inter)};
  }
  const Workload& workload() const { return workload_; }

 private:
  const Rule* translate(const Rule& rule) {
    Rule& sibling = rules_.emplace_back(rule);
    sibling.algorithm = find_algorithm(workload_.collective, rule.level, rule.algorithm->name);
    for (const Parameter parameter : all_parameters) {
      if (sibling.algorithm->find(parameter) == nullptr) sibling.parameters[parameter] = 0;
    }
    return &sibling;
  }

  Workload workload_;
  std::deque<Rule> rules_;
};

class Survey {
 public:
  /// Without scripts, it records those that it visits.
  Survey(const Layout& layout, const Workload& workload, const std::optional<Scripts>& scripts,
         std::uint64_t step_budget)
      : layout_(layout), workload_(workload), scripts_(scripts), step_budget_(step_budget) {}

  /// The root's node is like no other. The rest are visited in a scattered order until the budget is spent.
  Cost take() && {
    const int nodes = layout_.shape().nodes;
    const int root_node = layout_.seat_of(workload_.root).node;
    Tally total = visit(root_node);
    int stride = static_cast<int>(nodes * (std::numbers::phi - 1));
    while (std::gcd(stride, nodes) != 1) ++stride;
    Tally others;
    int visited = 0;
    for (int node = (root_node + stride) % nodes; node != root_node && (visited == 0 || !is_spent());
         node = (node + stride) % nodes, ++visited) {
      others.include(visit(node), 1);
    }
    if (visited > 0) total.include(others, static_cast<double>(nodes - 1) / visited);
    cost_.on_node = total.local_out;
    cost_.between_nodes = total.remote_out;
    return cost_;
  }

 private:
  bool is_spent() const { return weight_ > step_budget_; }

  /// Leaders come first on a node, so members past the budget are taken to be like the last one built.
  Tally visit(int node) {
    const int members = layout_.ranks_on(node);
    Tally sum;
    for (int index = 0; index < members; ++index) {
      const int rank = layout_.member(node, index);
      const Tally own = scripts_ ? tally_rank(rank, (*scripts_)[rank])
                                 : tally_rank(rank, script_of(layout_, workload_, rank));
      const int stands_for = index > 0 && is_spent() ? members - index : 1;
      sum.include(own, stands_for);
      if (stands_for > 1) break;
    }
    raise(cost_.busiest_link, sum.remote_out);
    raise(cost_.busiest_link, sum.remote_in);
    return sum;
  }

  Tally tally_rank(int rank, const Script& script) {
    weight_ += script.weight;
    cost_.segments = std::max(cost_.segments, script.segments);
    if (rank == workload_.root) cost_.substitution = script.substitution;
    const int node = layout_.seat_of(rank).node;
    Tally own = tally_of(script.steps_of(script.segments - 1), layout_, node);
    if (script.segments > 1)
      own.include(tally_of(script.first, layout_, node), static_cast<double>(script.segments - 1));
    for (auto [traffic, remote] : {std::pair{own.local_out, own.remote_out}, {own.local_in, own.remote_in}}) {
      add(traffic, remote);
      raise(cost_.busiest_rank, traffic);
    }
    return own;
  }

  const Layout& layout_;
  const Workload& workload_;
  const std::optional<Scripts>& scripts_;
  std::uint64_t step_budget_;
  std::uint64_t weight_ = 0;
  Cost cost_;
};

bool is_idle(const Layout& layout, const Workload& workload) {
  return moves_nothing(query_of(call_of(workload, layout.shape().ranks, 0), layout.shape().ranks));
}

bool has_phases(const Workload& workload) { return workload.decision.whole->algorithm->phases > 1; }

Cost cost_of_one_call(const Layout& layout, const Workload& workload, std::uint64_t step_budget) {
  const std::optional<Scripts> scripts = all_scripts(layout, workload, step_budget);
  Cost cost = !scripts && has_phases(workload)
                  ? Survey(layout, RegularSibling(workload).workload(), scripts, step_budget).take()
                  : Survey(layout, workload, scripts, step_budget).take();
  cost.sampled = !scripts;
  if (scripts) {
    Crossbar network(layout.shape().nodes, {});
    cost.rounds = replay(layout, *scripts, {}, 1, network).rounds;
  }
  return cost;
}

std::optional<double> seconds_of_one_call(const Layout& layout, const Workload& workload,
                                          const Machine& machine, std::uint64_t step_budget,
                                          Simulator simulator) {
  const std::optional<Scripts> scripts = all_scripts(layout, workload, step_budget);
  if (!scripts) {
    if (!has_phases(workload)) return std::nullopt;
    return seconds_of_one_call(layout, RegularSibling(workload).workload(), machine, step_budget, simulator);
  }
  std::uint64_t segments = 0;
  std::uint64_t steps = 0;
  for (const Script& script : *scripts) {
    segments = std::max(segments, script.segments);
    steps += script.first.size();
  }
  const std::uint64_t sample = std::uint64_t{2} * scripts->front().window;
  if (steps * std::min(segments, 3 * sample) > step_budget) return std::nullopt;
  if (segments <= 3 * sample) return simulator(layout, *scripts, machine, segments);
  // A long pipeline is timed for two short lengths, and extended at that rate.
  const double longer = simulator(layout, *scripts, machine, 2 * sample);
  const double each = (longer - simulator(layout, *scripts, machine, sample)) / static_cast<double>(sample);
  return longer + each * static_cast<double>(segments - 2 * sample);
}

}  // namespace

Cost cost_of(const Layout& layout, const Workload& workload, std::uint64_t step_budget) {
  if (is_idle(layout, workload)) return {.rounds = Rounds{}};
  Cost cost = cost_of_one_call(layout, workload, step_budget);
  const std::optional<Workload> announcement = announcement_of(layout, workload);
  if (!announcement) return cost;
  // The call follows its announcement down the same paths, so the longest chain stays as it is.
  const Cost before = cost_of_one_call(layout, *announcement, step_budget);
  for (const auto part : {&Cost::on_node, &Cost::between_nodes, &Cost::busiest_rank, &Cost::busiest_link})
    add(cost.*part, before.*part);
  return cost;
}

double replay_on_crossbar(const Layout& layout, const Scripts& scripts, const Machine& machine,
                          std::uint64_t segments) {
  Crossbar network(layout.shape().nodes, machine);
  return replay(layout, scripts, machine, segments, network).seconds;
}

std::optional<double> estimate_seconds(const Layout& layout, const Workload& workload, const Machine& machine,
                                       std::uint64_t step_budget, Simulator simulator) {
  if (is_idle(layout, workload)) return 0;
  const auto seconds_of = [&](const Workload& call) {
    return seconds_of_one_call(layout, call, machine, step_budget, simulator);
  };
  const std::optional<double> seconds = seconds_of(workload);
  const std::optional<Workload> announcement = announcement_of(layout, workload);
  if (!seconds || !announcement) return seconds;
  return seconds_of(*announcement).transform([&](double before) { return before + *seconds; });
}

double bottleneck_seconds(const Cost& cost, const Machine& machine) {
  const auto busy = [](const Traffic& traffic, double gap, double bandwidth) {
    return std::max(static_cast<double>(traffic.messages) * gap,
                    static_cast<double>(traffic.bytes) / bandwidth);
  };
  return std::max({busy(cost.busiest_rank, machine.message_overhead, machine.copy_bandwidth),
                   busy(cost.busiest_link, machine.link_gap, machine.link_bandwidth),
                   busy(cost.between_nodes, machine.switch_gap, machine.switch_bandwidth)});
}

}  // namespace tutti
