#include "cli/report/tuning_report.hpp"

#include <algorithm>
#include <format>
#include <set>

#include "cli/bench/cell.hpp"
#include "cli/report/html.hpp"
#include "cli/report/plot.hpp"
#include "cli/report/table.hpp"
#include "cli/report/units.hpp"
#include "coll_base/rules/rule.hpp"
#include "coll_base/rules/words.hpp"

namespace tutti::report {
namespace {

using tune::Candidate;
using tune::Measurements;
using tune::Point;
using tune::Result;

constexpr const char* stock_colour = "#1d2430";
constexpr const char* default_colour = "#d5d9e0";

/// The series of one collective in one mode.
using Layouts = std::vector<const Measurements::value_type*>;
/// By the name of an algorithm.
using Colours = std::map<std::string, std::string>;

std::string algorithm_of(const Candidate& candidate) {
  return candidate.whole.substr(0, candidate.whole.find(' '));
}

std::string layout_of(const tune::Series& series) {
  return spell_layout(series.nodes, series.ppn, series.ranks);
}

std::string time_of(const Result* result) {
  if (result == nullptr) return "-";
  return spell_seconds(result->microseconds / 1e6) + (result->is_right ? "" : " (wrong result)");
}

std::string headline_of(const Measurements& measurements) {
  std::size_t sizes = 0;
  std::size_t improved = 0;
  double seconds = 0;
  for (const auto& [series, points] : measurements) {
    for (const auto& [bytes, point] : points) {
      ++sizes;
      improved += point.winner != point.by_default ? 1 : 0;
      seconds += point.seconds_spent;
    }
  }
  return std::format("Measured {} of call, layout and size in {}. Another candidate beat the default in {}.",
                     count_of(sizes, "combination"), spell_seconds(seconds), improved);
}

std::vector<Table> tables_of(const Measurements& measurements) {
  Table wrong{"Wrong results",
              "These candidates never win.",
              {{"call", false}, {"layout"}, {"bytes"}, {"candidate", false}}};
  std::multimap<double, Table::Row, std::greater<>> by_speedup;
  for (const auto& [series, points] : measurements) {
    const std::string call = bench::call_name(series.collective, series.mode);
    for (const auto& [bytes, point] : points) {
      for (const Result& result : point.results) {
        if (!result.is_right)
          wrong.rows.push_back({{call, layout_of(series), spell_size(bytes), result.candidate.label()}});
      }
      if (point.winner == point.by_default) continue;
      by_speedup.emplace(
          point.speedup(),
          Table::Row{{call, layout_of(series), spell_size(bytes), std::format("{:.2f}x", point.speedup()),
                      time_of(point.result_of(point.winner)), time_of(point.result_of(point.by_default)),
                      time_of(point.result_of({"stock"})), point.winner.label()}});
    }
  }
  Table gains{"Largest gains over the defaults",
              "The gain is that of the confirmation, a fresh comparison, so it can differ from the ratio of "
              "the times.",
              {{"call", false},
               {"layout"},
               {"bytes"},
               {"gain"},
               {"time"},
               {"default"},
               {"stock"},
               {"winner", false}}};
  for (auto& [speedup, row] : by_speedup) gains.rows.push_back(std::move(row));
  return {gains, wrong};
}

/// Winners get the first colours, which are the most distinct.
Colours colours_of(const Layouts& layouts) {
  std::set<std::string> winners;
  std::set<std::string> all;
  for (const auto* layout : layouts) {
    for (const auto& [bytes, point] : layout->second) {
      winners.insert(algorithm_of(point.winner));
      for (const Result& result : point.results) all.insert(algorithm_of(result.candidate));
    }
  }
  Colours colours{{"stock", stock_colour}};
  for (const auto* names : {&winners, &all}) {
    for (const std::string& name : *names) colours.emplace(name, category_colour(colours.size() - 1));
  }
  return colours;
}

/// A measured size reaches halfway to its neighbours.
std::string winner_map(const Layouts& layouts, const Colours& colours) {
  std::vector<std::string> labels;
  Interval sizes{unbounded, 0};
  for (const auto* layout : layouts) {
    labels.push_back(layout_of(layout->first));
    sizes = {std::min(sizes.first, layout->second.begin()->first),
             std::max(sizes.last, layout->second.rbegin()->first)};
  }
  const std::string name = "Winner by layout and size";
  Plot plot(name, size_axis(sizes.first, sizes.last, 24), row_axis(labels), 1040,
            36 * static_cast<int>(layouts.size()));
  double top = 0;
  for (const auto* layout : layouts) {
    const tune::Points& points = layout->second;
    double left = size_position(points.begin()->first) - 0.75;
    for (auto next = points.begin(); next != points.end();) {
      const auto& [bytes, point] = *next++;
      const double right = next == points.end() ? size_position(bytes) + 0.75
                                                : (size_position(bytes) + size_position(next->first)) / 2;
      const std::string gain =
          point.winner == point.by_default ? "" : std::format("{:.2f}x", point.speedup());
      std::vector<std::string> lines{algorithm_of(point.winner)};
      if (!gain.empty()) lines.push_back(gain);
      plot.add_tile(
          {left, right, top, top + 1}, colours.at(algorithm_of(point.winner)),
          std::format("{} at {}: {}, {}, {}", layout_of(layout->first), spell_size(bytes),
                      point.winner.label(), time_of(point.result_of(point.winner)),
                      gain.empty() ? "the default" : gain + " the speed of " + point.by_default.label()),
          lines);
      left = right;
    }
    ++top;
  }
  return figure(name, plot.svg());
}

/// For a series of one size, such as a barrier's.
std::string ranking_plot(const std::string& name, std::vector<Curve> curves) {
  std::stable_sort(curves.begin(), curves.end(), [](const Curve& left, const Curve& right) {
    return left.dots[0].seconds < right.dots[0].seconds;
  });
  std::vector<std::string> labels;
  labels.reserve(curves.size());
  for (const Curve& curve : curves) labels.push_back(curve.name + (curve.dots[0].is_wrong ? " (wrong)" : ""));
  Plot plot(name, duration_axis(curves.back().dots[0].seconds, "time per call"), row_axis(labels), 380,
            20 * static_cast<int>(curves.size()));
  double top = 0;
  for (const Curve& curve : curves) {
    plot.add_tile({0, curve.dots[0].seconds, top + 0.15, top + 0.85}, curve.colour, curve.dots[0].tip);
    ++top;
  }
  return plot.svg();
}

/// One curve for each algorithm, with its best parameters at each size.
std::string time_figure(const Measurements::value_type& layout, const Colours& colours) {
  Curve defaults{"the default", default_colour, {}, Curve::Style::halo};
  std::map<std::string, Curve> by_algorithm;
  for (const auto& [bytes, point] : layout.second) {
    std::set<std::string> drawn;
    for (const Result& result : point.results) {
      const std::string algorithm = algorithm_of(result.candidate);
      const Dot dot{
          bytes, result.microseconds / 1e6,
          std::format("{} at {}: {}", result.candidate.label(), spell_size(bytes), time_of(&result)),
          !result.is_right};
      if (result.candidate == point.by_default) defaults.dots.push_back(dot);
      if (result.is_right && !drawn.insert(algorithm).second) continue;
      const auto style = result.candidate.is_stock() ? Curve::Style::dashed : Curve::Style::plain;
      by_algorithm.try_emplace(algorithm, Curve{algorithm, colours.at(algorithm), {}, style})
          .first->second.dots.push_back(dot);
    }
  }
  if (by_algorithm.empty()) return {};
  std::vector<Curve> curves;
  if (!defaults.dots.empty()) curves.push_back(defaults);
  for (auto& [algorithm, curve] : by_algorithm) curves.push_back(std::move(curve));
  const tune::Series& series = layout.first;
  const std::string name = std::format("{}: {} on {}", layout_of(series), count_of(series.ranks, "rank"),
                                       count_of(series.nodes, "node"));
  return figure(name,
                layout.second.size() == 1 ? ranking_plot(name, curves) : time_plot(name, curves, 460, 260));
}

std::string section_of(const std::string& call, const Layouts& layouts, bool is_unfolded) {
  const Colours colours = colours_of(layouts);
  std::vector<Swatch> swatches;
  for (const auto& [algorithm, colour] : colours) swatches.push_back({colour, algorithm});
  swatches.push_back({default_colour, "the default"});
  std::string figures;
  for (const auto* layout : layouts) figures += time_figure(*layout, colours);
  return std::format(
      "<h2 id={0}>{0}</h2>{1}{2}<details{3}><summary>Time against size</summary>{4}</details>\n", call,
      legend(swatches), winner_map(layouts, colours), is_unfolded ? " open" : "", side_by_side(figures));
}

}  // namespace

std::string tuning_text(const Measurements& measurements, std::size_t most_rows) {
  return headline_of(measurements) + '\n' + to_text(tables_of(measurements), most_rows);
}

std::string tuning_page(const Measurements& measurements) {
  constexpr std::size_t most_unfolded_plots = 24;
  std::map<std::pair<Collective, Mode>, Layouts> calls;
  for (const auto& entry : measurements) {
    if (!entry.second.empty()) calls[{entry.first.collective, entry.first.mode}].push_back(&entry);
  }
  std::string links;
  std::string sections;
  for (const auto& [key, layouts] : calls) {
    const std::string call = bench::call_name(key.first, key.second);
    links += std::format("<a href=#{0}>{0}</a>", call);
    sections += section_of(call, layouts, measurements.size() <= most_unfolded_plots);
  }
  return page(
      "Tuning measurements",
      element("p", headline_of(measurements)) +
          element(
              "p",
              "A layout is nodes x ranks per node. A number in a map is the winner's confirmed gain over the "
              "default. A curve shows an algorithm with its best parameters at each size where it was timed, "
              "and a cross marks a wrong result. Point at anything for its parameters and time.") +
          std::format("<nav>{}</nav>\n", links) + sections + to_html(tables_of(measurements)));
}

}  // namespace tutti::report
