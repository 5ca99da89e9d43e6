#include <algorithm>
#include <format>

#include "cli/bench/cell.hpp"
#include "cli/report/profile_report.hpp"
#include "cli/report/units.hpp"
#include "coll_base/rules/words.hpp"

namespace tutti::report {
namespace {

using profile::Kind;
using profile::Profile;
using profile::Totals;

constexpr const char* unknown = "-";
constexpr const char* in_stock = " in stock";

double mean_of(double sum, std::uint64_t count) { return sum / static_cast<double>(count); }

std::string volume(Bytes bytes) { return spell_volume(static_cast<double>(bytes)); }

std::string calls_per_rank(const Totals& totals) {
  return totals.calls % totals.processes == 0
             ? std::to_string(totals.calls / totals.processes)
             : std::format("{:.1f}", mean_of(static_cast<double>(totals.calls), totals.processes));
}

Table call_table(const Profile& profile) {
  std::map<std::string, Totals> by_call;
  // Stock's traffic is unknown, so its calls stay apart.
  for (const ProfileRow* row : consumers_of(profile))
    by_call[call_of(row->first) + (row->first.is_stock() ? in_stock : "")].add(row->second);
  std::vector<std::pair<std::string, Totals>> calls(by_call.begin(), by_call.end());
  std::stable_sort(calls.begin(), calls.end(), [](const auto& left, const auto& right) {
    return left.second.inside > right.second.inside;
  });
  Table table{"By collective",
              "Calls and bytes are sums over the job. The time is the mean of all its ranks.",
              {{"call", false}, {"share"}, {"time"}, {"calls of all ranks"}, {"on node"}, {"between nodes"}}};
  const double all = sum_of(profile).inside;
  for (const auto& [call, totals] : calls) {
    const bool is_stock = call.ends_with(in_stock);
    table.rows.push_back({{call, spell_share(totals.inside, all),
                           spell_seconds(mean_of(totals.inside, profile.covered_ranks())),
                           std::to_string(totals.calls), is_stock ? unknown : volume(totals.on_node_bytes),
                           is_stock ? unknown : volume(totals.between_nodes_bytes)}});
  }
  return table;
}

Table consumer_table(const Profile& profile) {
  Table table{"Top consumers",
              "Calls and times are for one rank that took part; bytes are for the whole job. A layout is "
              "nodes x ranks per node. "
              "Late is the time before the last rank arrived. Waiting is the rest of the time that is not "
              "spent moving or reducing data in "
              "memory, so it includes the network. A nonblocking call's time is that of the MPI calls that "
              "start, test and wait for it, "
              "and it is in flight until the program sees it end.",
              {{"call", false},
               {"layout"},
               {"bytes"},
               {"share"},
               {"calls"},
               {"mean"},
               {"slowest (rank)"},
               {"per call"},
               {"late"},
               {"wait"},
               {"move"},
               {"reduce"},
               {"in flight"},
               {"on node"},
               {"between"}}};
  const double all = sum_of(profile).inside;
  for (const ProfileRow* row : consumers_of(profile)) {
    const Kind& kind = row->first;
    const Totals& totals = row->second;
    const auto part = [&](double seconds) {
      return kind.is_stock() ? unknown : spell_share(seconds, totals.inside);
    };
    const auto sent = [&](Bytes bytes) { return kind.is_stock() ? unknown : volume(bytes); };
    table.rows.push_back(
        {{call_of(kind), layout_of(kind), sizes_of(kind, totals), spell_share(totals.inside, all),
          calls_per_rank(totals), spell_seconds(mean_of(totals.inside, totals.processes)),
          std::format("{} ({})", spell_seconds(totals.slowest_inside), totals.slowest_rank),
          spell_seconds(mean_of(totals.inside, totals.calls)),
          profile.has_arrivals ? spell_share(totals.late, totals.inside) : unknown, part(totals.waiting()),
          part(totals.moving), part(totals.reducing),
          kind.mode == Mode::blocking ? unknown : spell_seconds(mean_of(totals.in_flight, totals.processes)),
          sent(totals.on_node_bytes), sent(totals.between_nodes_bytes)},
         decision_of(kind)});
  }
  return table;
}

Table stock_table(const Profile& profile) {
  Table table{"Calls handed to stock",
              "Their traffic is in no figure here.",
              {{"call", false}, {"layout"}, {"bytes"}, {"calls"}, {"mean"}, {"rule", false}}};
  for (const auto& [kind, totals] : profile.rows) {
    if (!kind.is_stock()) continue;
    table.rows.push_back(
        {{call_of(kind), layout_of(kind), sizes_of(kind, totals), calls_per_rank(totals),
          kind.is_timed ? spell_seconds(mean_of(totals.inside, totals.processes)) : "not timed",
          decision_of(kind)}});
  }
  return table;
}

}  // namespace

Totals sum_of(const Profile& profile) {
  Totals sum;
  for (const auto& [kind, totals] : profile.rows) sum.add(totals);
  return sum;
}

std::string call_of(const Kind& kind) { return bench::call_name(kind.collective, kind.mode); }

std::string layout_of(const Kind& kind) { return spell_layout(kind.nodes, kind.ppn, kind.ranks); }

std::string sizes_of(const Kind& kind, const Totals& totals) {
  if (!has_common_size(kind.collective)) return "mean " + volume(totals.mean_call_bytes());
  if (kind.least_bytes == kind.most_bytes) return spell_size(kind.least_bytes);
  return std::format("{}..<{}", spell_size(kind.least_bytes), spell_size(kind.most_bytes + 1));
}

std::string decision_of(const Kind& kind) {
  const auto with_rule = [](const profile::Choice& choice) {
    return std::format("{} ({})", choice.algorithm, choice.rule);
  };
  std::string text = with_rule(kind.whole);
  if (!kind.communicator.empty()) text += std::format(" on \"{}\"", kind.communicator);
  if (!kind.inter.algorithm.empty())
    text += std::format("; intra: {}; inter: {}", with_rule(kind.intra), with_rule(kind.inter));
  return text;
}

std::string name_of_nodes(const Profile& profile, std::uint32_t first, std::uint64_t count) {
  const auto name = [&](std::uint32_t node) {
    const auto known = profile.node_names.find(node);
    // No host name is longer, and one name can stand in thousands of rows.
    return known == profile.node_names.end() ? std::format("node {}", node)
                                             : std::format("{:.255}", known->second);
  };
  const auto last = static_cast<std::uint32_t>(std::min<std::uint64_t>(first + count, profile.job_nodes) - 1);
  return last == first ? name(first) : std::format("{}..{}", name(first), name(last));
}

std::vector<const ProfileRow*> consumers_of(const Profile& profile) {
  std::vector<const ProfileRow*> rows;
  for (const ProfileRow& row : profile.rows) {
    if (row.first.is_timed) rows.push_back(&row);
  }
  std::stable_sort(rows.begin(), rows.end(), [](const ProfileRow* left, const ProfileRow* right) {
    return left->second.inside > right->second.inside;
  });
  return rows;
}

std::vector<std::string> headlines_of(const Profile& profile) {
  const Totals sum = sum_of(profile);
  const double mean = mean_of(sum.inside, profile.covered_ranks());
  std::vector<std::string> lines = advice_on(profile);
  lines.push_back(std::format("{} ran for {} with {} on {}.", profile.program, spell_seconds(profile.elapsed),
                              count_of(profile.job_ranks, "rank"), count_of(profile.job_nodes, "node")));
  if (profile.covered_ranks() != profile.job_ranks) {
    lines.push_back(std::format("Incomplete: these figures are those of {} of the {} ranks.",
                                profile.covered_ranks(), profile.job_ranks));
  }
  const auto in_stock_rows =
      std::ranges::count_if(profile.rows, [](const ProfileRow& row) { return row.first.is_stock(); });
  const std::string traffic = in_stock_rows == std::ssize(profile.rows)
                                  ? ". Stock ran them all, so what they sent is not known"
                                  : std::format(", which sent {} within nodes and {} between them{}",
                                                volume(sum.on_node_bytes), volume(sum.between_nodes_bytes),
                                                in_stock_rows != 0 ? ", without those that stock ran" : "");
  lines.push_back(profile.rows.empty()
                      ? "No collective call reached Tutti."
                      : std::format("The mean rank spent {} ({}) in collectives{}.", spell_seconds(mean),
                                    spell_share(mean, profile.elapsed), traffic));
  return lines;
}

std::vector<Table> time_tables(const Profile& profile) {
  return {call_table(profile), consumer_table(profile)};
}

Table link_table(const Profile& profile, std::size_t most_rows) {
  std::vector<profile::Flow> flows = profile.node_traffic.flows();
  std::erase_if(flows, [](const profile::Flow& flow) { return flow.from == flow.to; });
  std::stable_sort(flows.begin(), flows.end(), [](const profile::Flow& left, const profile::Flow& right) {
    return left.bytes > right.bytes;
  });
  flows.resize(std::min(flows.size(), most_rows));
  Table table{"Busiest pairs of nodes",
              "Payload only, without the network's headers.",
              {{"from", false}, {"to", false}, {"bytes"}, {"messages"}}};
  const std::uint32_t grain = profile.node_traffic.grain();
  for (const profile::Flow& flow : flows) {
    table.rows.push_back({{name_of_nodes(profile, flow.from, grain), name_of_nodes(profile, flow.to, grain),
                           volume(flow.bytes), std::to_string(flow.messages)}});
  }
  return table;
}

std::vector<Table> rule_tables(const Profile& profile) {
  Table passed{"Rules passed over",
               "These matched calls that their algorithms cannot serve.",
               {{"where", false}, {"calls"}, {"needs", false}, {"rule", false}}};
  for (const auto& [refusal, calls] : profile.passed_over)
    passed.rows.push_back({{refusal.rule.rule, std::to_string(calls), refusal.needs, refusal.rule.text}});
  Table unused{"Rules that never fired",
               "Of the job's own rules, without the defaults.",
               {{"where", false}, {"rule", false}}};
  for (const auto& [position, rule] : profile.unused_rules) unused.rows.push_back({{rule.rule, rule.text}});
  Table aside{"Communicators left to stock",
              "Tutti does not see their calls.",
              {{"communicators"}, {"because", false}}};
  for (const auto& [reason, count] : profile.stepped_aside)
    aside.rows.push_back({{std::to_string(count), reason}});
  Table chosen{"What auto made of its races",
               "Its trials are rows of their own among the consumers.",
               {{"calls", false}}};
  for (const auto& [calls, verdict] : profile.choices) chosen.rows.push_back({{calls}, verdict});
  return {chosen, passed, unused, stock_table(profile), aside};
}

std::string profile_text(const Profile& profile, std::size_t most_rows) {
  std::string text;
  for (const std::string& line : headlines_of(profile)) text += printable(line) + '\n';
  return text + to_text(time_tables(profile), most_rows) + to_text(blame_tables(profile), most_rows) +
         to_text({{link_table(profile, most_rows)}}, most_rows) + to_text(rule_tables(profile), most_rows);
}

}  // namespace tutti::report
