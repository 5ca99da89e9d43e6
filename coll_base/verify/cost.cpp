#include "coll_base/verify/cost.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "coll_base/verify/replay.hpp"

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

Tally tally_of(const Plan& plan, const Site& site) {
  Tally tally;
  const int node = site.layout->seat_of(site.rank).node;
  const auto is_local = [&](const Step& step) { return site.layout->seat_of(step.peer).node == node; };
  for (const Step& step : plan.steps) {
    const Traffic one{1, step.bytes};
    if (step.action == Action::send) add(is_local(step) ? tally.local_out : tally.remote_out, one);
    if (step.action == Action::receive) add(is_local(step) ? tally.local_in : tally.remote_in, one);
    if (step.action == Action::await || step.action == Action::pull) add(tally.local_in, one);
  }
  for (const Publication& publication : plan.publications) {
    for (const Piece& piece : publication.pieces) {
      add(tally.local_out, {1, piece.bytes}, static_cast<double>(piece.readers.size()));
    }
  }
  return tally;
}

/// With equal blocks, all segments but the last have the same plan.
Tally tally_of(const Schedule& schedule) {
  Plan spare;
  const std::uint64_t last = schedule.segments() - 1;
  Tally tally = tally_of(schedule.plan(last, spare), schedule.site());
  if (last > 0) tally.include(tally_of(schedule.plan(0, spare), schedule.site()), static_cast<double>(last));
  return tally;
}

class Survey {
 public:
  Survey(const Layout& layout, const Workload& workload, std::uint64_t step_budget)
      : layout_(layout), workload_(workload), step_budget_(step_budget) {}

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
    cost_.sampled = cost_.sampled || visited < nodes - 1;
    cost_.on_node = total.local_out;
    cost_.between_nodes = total.remote_out;
    return cost_;
  }

 private:
  bool is_spent() const { return weight_ > step_budget_; }

  /// Leaders come first on a node, so members past the budget are taken to be like the last one built.
  Tally visit(int node) {
    NodePlanner planner(layout_, node, workload_);
    const int members = layout_.ranks_on(node);
    Tally sum;
    for (int index = 0; index < members; ++index) {
      const Tally own = tally_rank(planner.schedules_of(index));
      const int stands_for = index > 0 && is_spent() ? members - index : 1;
      sum.include(own, stands_for);
      if (stands_for == 1) continue;
      cost_.sampled = true;
      break;
    }
    raise(cost_.busiest_link, sum.remote_out);
    raise(cost_.busiest_link, sum.remote_in);
    return sum;
  }

  Tally tally_rank(const RankSchedules& schedules) {
    weight_ += weight_of(schedules);
    cost_.segments = std::max(cost_.segments, schedules.main.segments());
    Tally own = tally_of(schedules.main);
    if (schedules.count_exchange) own.include(tally_of(*schedules.count_exchange), 1);
    for (auto [traffic, remote] : {std::pair{own.local_out, own.remote_out}, {own.local_in, own.remote_in}}) {
      add(traffic, remote);
      raise(cost_.busiest_rank, traffic);
    }
    return own;
  }

  const Layout& layout_;
  const Workload& workload_;
  std::uint64_t step_budget_;
  std::uint64_t weight_ = 0;
  Cost cost_;
};

bool is_idle(const Layout& layout, const Workload& workload) {
  return moves_nothing(call_of(workload, layout.shape().ranks, 0), layout.shape().ranks);
}

ScheduleList main_schedules(const std::vector<RankSchedules>& schedules) {
  ScheduleList list;
  for (const RankSchedules& own : schedules) list.push_back(&own.main);
  return list;
}

ScheduleList count_exchanges(const std::vector<RankSchedules>& schedules) {
  ScheduleList list;
  for (const RankSchedules& own : schedules)
    list.push_back(own.count_exchange ? &*own.count_exchange : nullptr);
  return list;
}

Rounds rounds_of(const Layout& layout, const ScheduleList& schedules) {
  Crossbar network(layout.shape().nodes, {});
  return replay(layout, schedules, {}, 1, network).rounds;
}

}  // namespace

Cost cost_of(const Layout& layout, const Workload& workload, std::uint64_t step_budget) {
  if (is_idle(layout, workload)) return {.rounds = Rounds{}};
  Cost cost = Survey(layout, workload, step_budget).take();
  if (cost.sampled) return cost;
  if (const auto schedules = all_schedules(layout, workload, step_budget)) {
    cost.rounds = rounds_of(layout, main_schedules(*schedules));
    cost.rounds->on_node += rounds_of(layout, count_exchanges(*schedules)).on_node;
  }
  return cost;
}

double replay_on_crossbar(const Layout& layout, const ScheduleList& schedules, const Machine& machine,
                          std::uint64_t segments) {
  Crossbar network(layout.shape().nodes, machine);
  return replay(layout, schedules, machine, segments, network).seconds;
}

std::optional<double> estimate_seconds(const Layout& layout, const Workload& workload, const Machine& machine,
                                       std::uint64_t step_budget, Simulator simulator) {
  if (is_idle(layout, workload)) return 0;
  const auto schedules = all_schedules(layout, workload, step_budget);
  if (!schedules) return std::nullopt;
  const ScheduleList main = main_schedules(*schedules);
  std::uint64_t segments = 0;
  std::uint64_t steps = 0;
  Plan spare;
  for (const Schedule* schedule : main) {
    segments = std::max(segments, schedule->segments());
    steps += schedule->plan(0, spare).steps.size();
  }
  const std::uint64_t sample = std::uint64_t{2} * main.front()->window();
  if (steps * std::min(segments, 3 * sample) > step_budget) return std::nullopt;

  const double counting = replay_on_crossbar(layout, count_exchanges(*schedules), machine, unbounded);
  if (segments <= 3 * sample) return counting + simulator(layout, main, machine, segments);
  // A long pipeline is timed for two short lengths, and extended at that rate.
  const double longer = simulator(layout, main, machine, 2 * sample);
  const double each = (longer - simulator(layout, main, machine, sample)) / static_cast<double>(sample);
  return counting + longer + each * static_cast<double>(segments - 2 * sample);
}

}  // namespace tutti
