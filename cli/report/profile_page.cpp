#include <algorithm>
#include <bit>
#include <cmath>
#include <format>
#include <functional>

#include "cli/report/html.hpp"
#include "cli/report/plot.hpp"
#include "cli/report/profile_report.hpp"
#include "cli/report/units.hpp"
#include "coll_base/region.hpp"

namespace tutti::report {
namespace {

using profile::Flow;
using profile::Profile;

constexpr std::size_t most_bars = 14;
constexpr std::size_t most_curves = 10;
constexpr std::size_t most_links = 10;
constexpr std::uint32_t most_cells_a_side = 128;

std::string bar_figure(std::vector<const ProfileRow*> rows) {
  rows.resize(std::min(rows.size(), most_bars));
  std::vector<std::string> labels;
  double longest = 0;
  for (const ProfileRow* row : rows) {
    const auto& [kind, totals] = *row;
    const std::string& algorithm = kind.whole.algorithm;
    labels.push_back(std::format("{} {} {} {}{}", call_of(kind), layout_of(kind), sizes_of(kind, totals),
                                 algorithm.substr(0, algorithm.find(' ')),
                                 kind.communicator.empty() ? "" : " on " + kind.communicator));
    longest =
        std::max({longest, totals.slowest_inside, totals.inside / static_cast<double>(totals.processes)});
  }
  const std::array<Swatch, 6> swatches{{{category_colour(3), "before the last rank arrived"},
                                        {category_colour(0), "waiting"},
                                        {category_colour(1), "moving data in memory"},
                                        {category_colour(2), "reducing"},
                                        {"#9aa3b2", "in stock"},
                                        {"#1d2430", "slowest rank"}}};
  const std::string name = "Where the time went";
  Plot plot(name, duration_axis(longest, "time of the mean rank that took part"), row_axis(labels), 740,
            26 * static_cast<int>(rows.size()));
  double top = 0;
  for (const ProfileRow* row : rows) {
    const auto& [kind, totals] = *row;
    const auto parts = kind.is_stock()
                           ? std::array{totals.late, 0.0, 0.0, 0.0, totals.inside - totals.late}
                           : std::array{totals.late, totals.waiting(), totals.moving, totals.reducing, 0.0};
    double left = 0;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const double seconds = parts[i] / static_cast<double>(totals.processes);
      if (seconds == 0) continue;
      plot.add_tile({left, left + seconds, top + 0.2, top + 0.8}, swatches[i].colour,
                    std::format("{} {}: {}", spell_seconds(seconds), swatches[i].label, decision_of(kind)));
      left += seconds;
    }
    plot.add_tile({totals.slowest_inside, totals.slowest_inside + longest / 300, top + 0.1, top + 0.9},
                  swatches.back().colour,
                  std::format("rank {}: {}", totals.slowest_rank, spell_seconds(totals.slowest_inside)));
    ++top;
  }
  return figure(name, legend(swatches) + plot.svg());
}

std::string size_figure(const std::vector<const ProfileRow*>& rows) {
  std::vector<std::string> labels;
  std::map<std::string, std::map<Bytes, profile::Totals>> sizes_by_label;
  for (const ProfileRow* row : rows) {
    const std::string label = std::format("{} {}", call_of(row->first), layout_of(row->first));
    if (!sizes_by_label.contains(label)) labels.push_back(label);
    sizes_by_label[label][row->first.least_bytes].add(row->second);
  }
  labels.resize(std::min(labels.size(), most_curves));
  std::vector<Swatch> swatches;
  std::vector<Curve> curves;
  for (const std::string& label : labels) {
    swatches.push_back({category_colour(curves.size()), label});
    curves.push_back({label, swatches.back().colour});
    for (const auto& [least, totals] : sizes_by_label[label]) {
      const Bytes bytes = totals.mean_call_bytes();
      const double seconds = totals.in_flight / static_cast<double>(totals.calls);
      curves.back().dots.push_back(
          {bytes, seconds, std::format("{}, {} bytes: {}", label, bytes, spell_seconds(seconds))});
    }
  }
  const std::string name = "From a call's start to its completion, by size";
  return figure(name, legend(swatches) + time_plot(name, curves, 1000, 280));
}

/// Names `count` ranks or nodes, starting with `first`.
using Namer = std::function<std::string(std::uint32_t first, std::uint64_t count)>;

Axis member_axis(std::uint32_t side, std::uint32_t cell, std::uint32_t most_ticks,
                 const Namer& name_of_members) {
  Axis axis{0, static_cast<double>(side)};
  const std::uint64_t step = std::bit_ceil(divide_up(side, most_ticks));
  for (std::uint64_t member = 0; member < side; member += step) {
    axis.ticks.push_back({static_cast<double>(member) + (cell == 1 ? 0.5 : 0),
                          std::format("{:.14}", name_of_members(member, 1))});
  }
  return axis;
}

std::string heat_map(const std::string& noun, const profile::Matrix& matrix, std::uint32_t side,
                     const Namer& name_of_members) {
  constexpr int pixels = 440;
  const std::uint32_t cell = std::max(matrix.grain(), std::bit_ceil(divide_up(side, most_cells_a_side)));
  const profile::Matrix cells(matrix.flows(), cell);
  Interval bytes{unbounded, 1};
  for (const Flow& flow : cells.flows())
    bytes = {std::min(bytes.first, std::max<Bytes>(flow.bytes, 1)), std::max(bytes.last, flow.bytes)};
  // At least a factor of 16, so that even traffic looks even.
  const double darkest = size_position(bytes.last);
  const double span = std::max(darkest - size_position(bytes.first), std::min(darkest, 4.0));
  const auto colour_of = [&](double position) {
    return heat_colour(span == 0 ? 1 : std::max(1 - (darkest - position) / span, 0.0));
  };

  const std::size_t letters = std::clamp<std::size_t>(name_of_members(side - 1, 1).size(), 2, 14);
  Axis receivers = member_axis(side, cell, pixels / (7 * letters + 10), name_of_members);
  Axis senders = member_axis(side, cell, 16, name_of_members);
  receivers.title = "to " + noun;
  senders.title = "from " + noun;
  std::swap(senders.start, senders.end);
  const std::string name =
      std::format("Bytes from {0} to {0}{1}", noun, cell == 1 ? "" : std::format(", in blocks of {}", cell));
  Plot plot(name, receivers, senders, pixels, pixels);
  const auto end_of = [&](std::uint32_t first) {
    return std::min<double>(static_cast<double>(first) + cell, side);
  };
  for (const Flow& flow : cells.flows()) {
    plot.add_tile(
        {static_cast<double>(flow.to), end_of(flow.to), static_cast<double>(flow.from), end_of(flow.from)},
        colour_of(size_position(flow.bytes)),
        std::format("{} to {}: {} in {} messages", name_of_members(flow.from, cell),
                    name_of_members(flow.to, cell), spell_volume(static_cast<double>(flow.bytes)),
                    flow.messages));
  }
  std::vector<Swatch> scale;
  for (int step = 4; step >= 0; --step) {
    const double position = darkest - span * step / 4;
    scale.push_back({colour_of(position), spell_volume(std::exp2(position))});
  }
  return figure(name, legend(scale) + plot.svg());
}

std::string traffic_section(const Profile& profile) {
  if (profile.rank_traffic.flows().empty()) return {};
  const Namer ranks = [&](std::uint32_t first, std::uint64_t count) {
    const std::uint64_t last = std::min<std::uint64_t>(first + count, profile.job_ranks) - 1;
    return last == first ? std::to_string(first) : std::format("{}..{}", first, last);
  };
  std::string maps = heat_map("rank", profile.rank_traffic, profile.job_ranks, ranks);
  if (profile.job_nodes > 1 && !profile.node_traffic.flows().empty()) {
    maps += heat_map(
        "node", profile.node_traffic, profile.job_nodes,
        [&](std::uint32_t first, std::uint64_t count) { return name_of_nodes(profile, first, count); });
  }
  return element("h2", "Traffic") +
         element("p",
                 "Of all communicators, in ranks of MPI_COMM_WORLD, on a logarithmic scale. White pairs "
                 "exchanged nothing.") +
         side_by_side(maps);
}

}  // namespace

std::string profile_page(const Profile& profile) {
  std::string html;
  for (const std::string& line : headlines_of(profile)) html += element("p", line);
  if (const std::vector<const ProfileRow*> rows = consumers_of(profile); !rows.empty())
    html += bar_figure(rows) + size_figure(rows);
  html += traffic_section(profile) + to_html(time_tables(profile)) + to_html(blame_tables(profile)) +
          to_html({{link_table(profile, most_links)}}) + to_html(rule_tables(profile));
  return page("Collectives of " + profile.program, html);
}

}  // namespace tutti::report
