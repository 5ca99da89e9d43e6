// What a profile says about causes: who comes late, which calls in the program cost, and how busy the links
// are.
#include <algorithm>
#include <format>
#include <functional>
#include <ranges>

#include "cli/report/profile_report.hpp"
#include "cli/report/units.hpp"
#include "coll_base/join.hpp"
#include "coll_base/rules/words.hpp"

namespace tutti::report {
namespace {

using profile::Profile;
using profile::Totals;

/// A collective on a communicator, whatever its sizes and algorithms.
struct Subject {
  std::string name;
  Totals totals{};
};

std::string subject_of(const profile::Kind& kind) {
  return std::format("{} on {}", call_of(kind),
                     kind.communicator.empty() ? layout_of(kind) + " (unnamed)" : kind.communicator);
}

/// Of the rows that are wanted, with the greatest figure first.
template <class IsWanted, class Figure>
std::vector<Subject> subjects_by(const Profile& profile, IsWanted is_wanted, Figure figure_of) {
  std::map<std::string, Totals> by_name;
  for (const ProfileRow* row : consumers_of(profile)) {
    if (is_wanted(*row)) by_name[subject_of(row->first)].add(row->second);
  }
  std::vector<Subject> subjects;
  for (const auto& [name, totals] : by_name) subjects.emplace_back(name, totals);
  std::ranges::stable_sort(subjects, std::greater(),
                           [&](const Subject& subject) { return std::invoke(figure_of, subject.totals); });
  return subjects;
}

bool any_row(const ProfileRow& /*row*/) { return true; }

double after_arrival(const Totals& totals) { return std::max(totals.inside - totals.late, 0.0); }

std::string for_mean_rank(const Profile& profile, double seconds) {
  return spell_seconds(seconds / static_cast<double>(profile.covered_ranks()));
}

/// With what each has cost the mean rank.
std::string spell_late_ranks(const Profile& profile, const Totals& totals) {
  constexpr std::size_t most_named = 3;
  std::vector<std::pair<std::uint32_t, double>> ranks(std::from_range, totals.late_ranks);
  std::ranges::stable_sort(ranks, std::greater(), [](const auto& each) { return each.second; });
  std::vector<std::string> names;
  for (const auto& [rank, seconds] : ranks | std::views::take(most_named))
    names.push_back(std::format("rank {} ({})", rank, for_mean_rank(profile, seconds)));
  return names.empty() ? "no rank in particular" : join(names, ", ");
}

std::string spell_place(const Profile& profile, const std::string& place) {
  const auto source = profile.places.find(place);
  return source != profile.places.end() ? source->second : place.empty() ? "Open MPI itself" : place;
}

/// "allreduce on MPI_COMM_WORLD, called from solve (cg.c:88)"
std::string spell_where(const Profile& profile, const Subject& subject) {
  const auto& callers = subject.totals.callers;
  const auto dearest =
      std::ranges::max_element(callers, {}, [](const auto& each) { return each.second.seconds; });
  return subject.name +
         (dearest == callers.end() ? "" : ", called from " + spell_place(profile, dearest->first.place));
}

struct LinkLoad {
  std::uint32_t node;
  Bytes sent = 0;
  Bytes received = 0;
  double seconds = 0;

  double gigabits_per_second() const {
    return static_cast<double>(std::max(sent, received)) * 8e-9 / seconds;
  }
};

/// The busiest first.
std::vector<LinkLoad> link_loads(const Profile& profile) {
  std::map<std::uint32_t, LinkLoad> by_node;
  for (const auto& [node, seconds] : profile.link_seconds) {
    if (seconds > 0 && profile.node_traffic.grain() == 1) by_node[node] = {.node = node, .seconds = seconds};
  }
  for (const profile::Flow& flow : profile.node_traffic.flows()) {
    if (flow.from != flow.to && by_node.contains(flow.from)) by_node[flow.from].sent += flow.bytes;
    if (flow.from != flow.to && by_node.contains(flow.to)) by_node[flow.to].received += flow.bytes;
  }
  std::vector<LinkLoad> loads(std::from_range, std::views::values(by_node));
  std::ranges::stable_sort(loads, std::greater(),
                           [](const LinkLoad& load) { return std::max(load.sent, load.received); });
  return loads;
}

/// Its calls are so long that a link's rate counts and not its latency, and they mostly wait for the link.
bool is_bound_by_links(const ProfileRow& row) {
  constexpr double long_call_bytes = 32 << 10;
  const auto& [kind, totals] = row;
  const double for_node =
      static_cast<double>(totals.between_nodes_bytes) / static_cast<double>(totals.calls) * kind.ppn;
  return for_node >= long_call_bytes && totals.waiting() >= totals.moving + totals.reducing;
}

Table late_table(const Profile& profile) {
  Table table{"Arrivals",
              "Times are for the mean rank of the job. Late is the time before the last rank arrived, and "
              "the rest moves data. "
              "A late rank is named with what its lateness cost. Ranks are those of MPI_COMM_WORLD.",
              {{"call", false}, {"late"}, {"moving data"}, {"last to arrive", false}}};
  for (const auto& [name, totals] :
       profile.has_arrivals ? subjects_by(profile, any_row, &Totals::inside) : std::vector<Subject>()) {
    const auto& [seconds, rank, number] = totals.slowest_call;
    table.rows.push_back(
        {{name, for_mean_rank(profile, totals.late), for_mean_rank(profile, after_arrival(totals)),
          spell_late_ranks(profile, totals)},
         std::format("slowest: {}{} on rank {}", number == 0 ? "" : std::format("call {}, ", number),
                     spell_seconds(seconds), rank)});
  }
  return table;
}

Table caller_table(const Profile& profile) {
  std::map<std::pair<std::string, profile::Caller>, profile::Share> shares;
  for (const auto& [kind, totals] : profile.rows) {
    for (const auto& [caller, share] : totals.callers) {
      profile::Share& sum = shares[{call_of(kind), caller}];
      sum = {sum.calls + share.calls, sum.seconds + share.seconds};
    }
  }
  std::multimap<double, Table::Row, std::greater<>> rows;
  const double all = sum_of(profile).inside;
  for (const auto& [key, share] : shares) {
    const auto& [call, caller] = key;
    rows.emplace(share.seconds,
                 Table::Row{{call, spell_share(share.seconds, all), for_mean_rank(profile, share.seconds),
                             std::to_string(share.calls), caller.datatype, caller.operation,
                             spell_place(profile, caller.place)}});
  }
  return {"Call sites",
          "The time is the mean of all ranks. Short calls are assigned to their sites by a sample.",
          {{"call", false},
           {"share"},
           {"time"},
           {"calls of all ranks"},
           {"datatype", false},
           {"operation", false},
           {"called from", false}},
          {std::from_range, std::views::values(rows)}};
}

Table rate_table(const Profile& profile) {
  Table table{"Each node's link",
              "Busy is the time in calls that span nodes, after the last rank had arrived. The rate is that "
              "of the fuller "
              "direction in that time. If it is near the link's, only sending less can help.",
              {{"node", false}, {"sent"}, {"received"}, {"busy"}, {"of the run"}, {"Gbit/s"}}};
  for (const LinkLoad& load : link_loads(profile)) {
    table.rows.push_back(
        {{name_of_nodes(profile, load.node, 1), spell_volume(static_cast<double>(load.sent)),
          spell_volume(static_cast<double>(load.received)), spell_seconds(load.seconds),
          spell_share(load.seconds, profile.elapsed), std::format("{:.3g}", load.gigabits_per_second())}});
  }
  return table;
}

}  // namespace

std::vector<Table> blame_tables(const Profile& profile) {
  return {late_table(profile), caller_table(profile), rate_table(profile)};
}

std::vector<std::string> advice_on(const Profile& profile) {
  constexpr double share_worth_acting_on = 0.05;
  const double run = profile.elapsed * static_cast<double>(profile.covered_ranks());
  const auto spell_cost = [&](double seconds) {
    return std::format("{} ({} of the run)", for_mean_rank(profile, seconds), spell_share(seconds, run));
  };
  const auto lines = [](std::string_view what, const std::string& why, const std::string& where) {
    return std::vector{std::format("What to do: {}.", what), std::format("Why: {}.", why),
                       std::format("Where: {}.", where)};
  };
  const auto sum = [](const std::vector<Subject>& subjects) {
    return std::ranges::fold_left(subjects, 0.0, [](double seconds, const Subject& each) {
      return seconds + after_arrival(each.totals);
    });
  };
  const Totals all = sum_of(profile);
  const std::vector<Subject> on_links = subjects_by(profile, is_bound_by_links, after_arrival);
  const std::vector<Subject> others = subjects_by(profile, std::not_fn(is_bound_by_links), after_arrival);
  const double most = std::max({all.late, sum(on_links), sum(others)});
  if (most <= share_worth_acting_on * run) {
    const std::vector<Subject> dearest = subjects_by(profile, any_row, &Totals::inside);
    return lines(
        "nothing", "collectives take only " + spell_cost(all.inside),
        dearest.empty() ? "the time goes elsewhere" : "most of that is " + spell_where(profile, dearest[0]));
  }
  if (most == all.late) {
    return lines("balance the load",
                 std::format("ranks wait {} for the last to arrive, above all for {}", spell_cost(all.late),
                             spell_late_ranks(profile, all)),
                 "the work before " + spell_where(profile, subjects_by(profile, any_row, &Totals::late)[0]));
  }
  if (most == sum(on_links)) {
    const std::vector<LinkLoad> loads = link_loads(profile);
    return lines("send less between nodes",
                 std::format("long messages wait {} for the links{}", spell_cost(most),
                             loads.empty() ? ""
                                           : std::format(", and that of {} carries {:.3g} Gbit/s meanwhile",
                                                         name_of_nodes(profile, loads[0].node, 1),
                                                         loads[0].gigabits_per_second())),
                 spell_where(profile, on_links[0]));
  }
  return lines(
      std::format("tune {}, with `tutti tune --profile`", others[0].name.substr(0, others[0].name.find(' '))),
      std::format("it takes {}{}", spell_cost(after_arrival(others[0].totals)),
                  profile.has_arrivals ? " after all ranks have arrived"
                                       : ", though this profile cannot tell late ranks"),
      spell_where(profile, others[0]));
}

}  // namespace tutti::report
