#include "cli/tune/rule_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "cli/tune/candidates.hpp"
#include "cli/tune/ranges.hpp"
#include "coll_base/rules/writer.hpp"

namespace tutti::tune {
namespace {

/// The values within a quarter of a measured one, and nearer to it than to any other.
Interval near(int value, const std::set<int>& measured) {
  int first = value - value / 5;
  int last = value + value / 4;
  const auto own = measured.find(value);
  if (own != measured.begin()) first = std::max(first, (*std::prev(own) + value) / 2 + 1);
  if (std::next(own) != measured.end()) last = std::min(last, (value + *std::next(own)) / 2);
  return {static_cast<std::uint64_t>(first), static_cast<std::uint64_t>(last)};
}

class MeasuredLayouts {
 public:
  explicit MeasuredLayouts(const Measurements& measurements) {
    for (const auto& [series, points] : measurements) {
      nodes_.insert(series.nodes);
      ppn_[series.nodes].insert(series.ppn);
      ranks_[{series.nodes, series.ppn}].insert(series.ranks);
    }
  }

  Conditions around(const Series& series) const {
    Conditions conditions{.nodes = {near(series.nodes, nodes_)},
                          .ppn = {near(series.ppn, ppn_.at(series.nodes))}};
    // Otherwise 4 nodes with 8, 1, 1 and 1 ranks would pass for 4 full ones.
    if (series.nodes > 1 && series.ppn > 1) {
      conditions.ranks = {near(series.ranks, ranks_.at({series.nodes, series.ppn}))};
    }
    return conditions;
  }

 private:
  std::set<int> nodes_;
  std::map<int, std::set<int>> ppn_;
  std::map<std::pair<int, int>, std::set<int>> ranks_;
};

struct Entry {
  Range range;
  EnumSet<Mode> modes;
};

/// One collective on one layout. Its modes share a rule where they agree.
class Group {
 public:
  void add(const Series& series, const Points& points) {
    const EnumSet<Mode> modes = series.mode == Mode::blocking ? EnumSet{Mode::blocking}
                                                              : EnumSet{Mode::nonblocking, Mode::persistent};
    for (const Range& range : winning_ranges(series, points)) {
      const auto twin = std::find_if(entries_.begin(), entries_.end(), [&](const Entry& entry) {
        return entry.range.bytes == range.bytes && entry.range.candidate == range.candidate;
      });
      if (twin == entries_.end()) {
        entries_.push_back({range, modes});
        continue;
      }
      twin->modes = every_mode;
      twin->range.least_speedup = std::min(twin->range.least_speedup, range.least_speedup);
      twin->range.most_speedup = std::max(twin->range.most_speedup, range.most_speedup);
    }
    std::stable_sort(entries_.begin(), entries_.end(), [](const Entry& left, const Entry& right) {
      return left.range.bytes.first < right.range.bytes.first;
    });
  }

  const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
};

std::string spell_gain(const Range& range) {
  const std::string least = fmt::format("{:.2f}x", range.least_speedup);
  const std::string most = fmt::format("{:.2f}x", range.most_speedup);
  return least == most ? least : least + " to " + most;
}

struct Line {
  std::string rule;
  std::string comment;
};

std::vector<Line> lines_of(const Series& series, const Group& group, const MeasuredLayouts& layouts) {
  std::vector<Line> lines;
  for (const auto& [range, modes] : group.entries()) {
    auto conditions = std::make_shared<Conditions>(layouts.around(series));
    if (range.bytes != Interval{}) conditions->bytes = {range.bytes};
    for (Rule& rule : rules_of(series.collective, range.candidate)) {
      rule.modes = modes;
      rule.conditions = conditions;
      lines.push_back({spell(rule), rule.level == Level::whole ? spell_gain(range) : ""});
    }
  }
  return lines;
}

std::string aligned(const std::vector<Line>& lines) {
  const auto arrow = [](const Line& line) { return line.rule.find("->"); };
  std::size_t left = 0;
  std::size_t right = 0;
  for (const Line& line : lines) {
    left = std::max(left, arrow(line));
    right = std::max(right, line.rule.size() - arrow(line));
  }
  std::string text;
  for (const Line& line : lines) {
    const std::string algorithm = line.rule.substr(arrow(line));
    text += fmt::format("{:{}}", line.rule.substr(0, arrow(line)), left);
    text += line.comment.empty() ? algorithm + '\n'
                                 : fmt::format("{:{}}  # {}\n", algorithm, right, line.comment);
  }
  return text;
}

}  // namespace

TunedRules rules_from(const Measurements& measurements) {
  std::map<Series, Group> groups;
  for (const auto& [series, points] : measurements) {
    Series either_mode = series;
    either_mode.mode = Mode::blocking;
    groups[either_mode].add(series, points);
  }
  const MeasuredLayouts layouts(measurements);
  std::map<std::tuple<int, int, int>, std::vector<Line>> sections;
  for (const auto& [series, group] : groups) {
    std::vector<Line>& section = sections[{series.nodes, series.ppn, series.ranks}];
    for (Line& line : lines_of(series, group, layouts)) section.push_back(std::move(line));
  }

  TunedRules tuned{
      "# Written by `tutti tune`. Comments give the measured speed-up over Tutti's defaults, which serve "
      "all\n"
      "# other calls.\n"};
  for (const auto& [layout, lines] : sections) {
    const auto& [nodes, ppn, ranks] = layout;
    tuned.text += fmt::format("\n# Measured on nodes={} ppn={} ranks={}{}\n", nodes, ppn, ranks,
                              lines.empty() ? ": nothing beat the defaults." : "");
    tuned.text += aligned(lines);
    tuned.count += lines.size();
  }
  return tuned;
}

}  // namespace tutti::tune
