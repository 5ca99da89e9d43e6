#include "cli/tune/rule_file.hpp"

#include <algorithm>
#include <format>
#include <set>
#include <tuple>

#include "cli/bench/cell.hpp"
#include "cli/tune/candidates.hpp"
#include "cli/tune/ranges.hpp"
#include "coll_base/join.hpp"
#include "coll_base/rules/words.hpp"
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

/// One line of the file. Its rule lacks only the conditions.
struct Entry {
  Rule rule;
  Range range;

  bool has_same_choice(const Entry& other) const {
    return rule.level == other.rule.level && rule.algorithm == other.rule.algorithm &&
           rule.parameters == other.rule.parameters;
  }
  void take_in(const Range& other) {
    range.bytes.last = other.bytes.last;
    range.least_speedup = std::min(range.least_speedup, other.least_speedup);
    range.most_speedup = std::max(range.most_speedup, other.most_speedup);
  }
};

/// Ranges that touch share a line at each level of `han` on which they agree.
std::vector<Entry> entries_of(const Series& series, const Points& points) {
  std::vector<Entry> entries;
  for (const Range& range : winning_ranges(series, points)) {
    for (const Rule& rule : rules_of(series.collective, range.candidate)) {
      Entry entry{rule, range};
      entry.rule.modes = series.mode == Mode::blocking ? EnumSet{Mode::blocking}
                                                       : EnumSet{Mode::nonblocking, Mode::persistent};
      const auto before = std::find_if(entries.rbegin(), entries.rend(), [&rule](const Entry& other) {
        return other.rule.level == rule.level;
      });
      if (before != entries.rend() && before->has_same_choice(entry) &&
          before->range.bytes.last + 1 >= range.bytes.first) {
        before->take_in(range);
      } else {
        entries.push_back(entry);
      }
    }
  }
  return entries;
}

/// Adds another mode's entries. Modes that agree share a line.
void combine(std::vector<Entry>& entries, const std::vector<Entry>& others) {
  const auto key = [](const Entry& entry) { return std::pair(entry.rule.level, entry.range.bytes.first); };
  const auto is_before = [&key](const Entry& left, const Entry& right) { return key(left) < key(right); };
  const auto earlier = std::ssize(entries);
  for (const Entry& other : others) {
    const auto twin = std::lower_bound(entries.begin(), entries.begin() + earlier, other, is_before);
    if (twin != entries.begin() + earlier && twin->has_same_choice(other) &&
        twin->range.bytes == other.range.bytes) {
      twin->rule.modes = every_mode;
      twin->take_in(other.range);
    } else {
      entries.push_back(other);
    }
  }
  std::stable_sort(entries.begin(), entries.end(), is_before);
}

std::string spell_gain(const Range& range) {
  const std::string least = std::format("{:.2f}x", range.least_speedup);
  const std::string most = std::format("{:.2f}x", range.most_speedup);
  return least == most ? least : least + " to " + most;
}

struct Line {
  std::string rule;
  std::string comment;
};

Line line_of(Entry entry, Conditions conditions) {
  if (entry.range.bytes != Interval{}) conditions.bytes = {entry.range.bytes};
  entry.rule.conditions = std::make_shared<Conditions>(std::move(conditions));
  return {spell(entry.rule), entry.rule.level == Level::whole ? spell_gain(entry.range) : ""};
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
    text += std::format("{:{}}", line.rule.substr(0, arrow(line)), left);
    text += line.comment.empty() ? algorithm + '\n'
                                 : std::format("{:{}}  # {}\n", algorithm, right, line.comment);
  }
  return text;
}

}  // namespace

TunedRules rules_from(const Measurements& measurements) {
  std::map<Series, std::vector<Entry>> groups;
  for (const auto& [series, points] : measurements) {
    Series either_mode = series;
    either_mode.mode = Mode::blocking;
    combine(groups[either_mode], entries_of(series, points));
  }
  const MeasuredLayouts layouts(measurements);
  std::map<std::tuple<int, int, int>, std::vector<Line>> sections;
  for (const auto& [series, group] : groups) {
    std::vector<Line>& section = sections[{series.nodes, series.ppn, series.ranks}];
    for (const Entry& entry : group) section.push_back(line_of(entry, layouts.around(series)));
  }

  TunedRules tuned{
      "# Written by `tutti tune`. Comments give the measured speed-up over Tutti's defaults, which serve "
      "all\n"
      "# other calls.\n"};
  for (const auto& [layout, lines] : sections) {
    const auto& [nodes, ppn, ranks] = layout;
    tuned.text += std::format("\n# Measured on nodes={} ppn={} ranks={}{}\n", nodes, ppn, ranks,
                              lines.empty() ? ": nothing beat the defaults." : "");
    tuned.text += aligned(lines);
    tuned.count += lines.size();
  }
  for (const auto& [series, points] : measurements) {
    for (const auto& [bytes, point] : points) {
      const Confirmation* const miss = near_miss_of(point);
      if (miss == nullptr) continue;
      tuned.near_misses.push_back(std::format("{} nodes={} ppn={} ranks={} bytes={} -> {}: {:.2f}x",
                                              bench::call_name(series.collective, series.mode), series.nodes,
                                              series.ppn, series.ranks, spell_size(bytes),
                                              printable(miss->candidate.label()), miss->speedup));
    }
  }
  if (!tuned.near_misses.empty())
    tuned.text += std::format("\n# Dropped, since the gain was too small or did not show reliably:\n#   {}\n",
                              join(tuned.near_misses, "\n#   "));
  return tuned;
}

}  // namespace tutti::tune
