#include "coll_base/rules/writer.hpp"

#include <algorithm>
#include <format>

#include "coll_base/join.hpp"
#include "coll_base/rules/regions.hpp"

namespace tutti {
namespace {

/// One long list must not push every line's algorithm out of sight.
constexpr std::size_t widest_column = 60;

struct Line {
  std::string collectives;
  std::string conditions;
  std::string algorithm;
};

template <class Enum, std::size_t Count>
std::string spell_names(std::string_view key, const std::array<Enum, Count>& all, EnumSet<Enum> given) {
  std::vector<std::string_view> names;
  for (const Enum value : all) {
    if (given.contains(value)) names.push_back(name_of(value));
  }
  return std::format("{}={}", key, join(names, ","));
}

Line line_of(const Rule& rule) {
  Line line{std::string(name_of(rule.collective())), "", spell(*rule.algorithm, rule.parameters)};
  std::vector<std::string> conditions;
  if (rule.modes == EnumSet{Mode::nonblocking, Mode::persistent}) {
    line.collectives.insert(0, "i");
  } else if (rule.modes != every_mode) {
    conditions.push_back(spell_names("mode", all_modes, rule.modes));
  }
  if (rule.level != Level::whole) conditions.push_back(std::format("level={}", name_of(rule.level)));
  if (*rule.conditions != Conditions{}) conditions.push_back(spell(*rule.conditions));
  if (rule.cpus != every_cpu) conditions.push_back(spell_names("cpu", all_cpus, rule.cpus));
  line.conditions = join(conditions, " ");
  return line;
}

}  // namespace

std::string spell(const Interval& interval, bool is_size) {
  const auto number = [is_size](std::uint64_t value) {
    return is_size ? spell_size(value) : std::to_string(value);
  };
  if (interval.first == interval.last) return number(interval.first);
  if (interval.last == unbounded) return number(interval.first) + "..";
  return (interval.first == 0 ? "" : number(interval.first)) + ".." + number(interval.last);
}

std::string spell(const Conditions& conditions) {
  std::string text;
  for (const Key& key : condition_keys) {
    std::string separator = std::format("{}{}=", text.empty() ? "" : " ", key.name);
    const Interval* previous = nullptr;
    for (const Interval& interval : conditions.*key.values) {
      // Without a space, 16,384 would read as one number.
      if (previous != nullptr && key.is_size && interval.first >= 100 && interval.first < 1000 &&
          (previous->first == previous->last || interval.first == interval.last)) {
        separator += ' ';
      }
      text += separator + spell(interval, key.is_size);
      separator = ",";
      previous = &interval;
    }
  }
  return text;
}

std::string spell(const Rule& rule) {
  const Line line = line_of(rule);
  return std::format("{}{}{} -> {}", line.collectives, line.conditions.empty() ? "" : " ", line.conditions,
                     line.algorithm);
}

std::string write_native(const Rules& rules) {
  std::vector<Line> lines;
  for (std::size_t i = 0; i < rules.size(); ++i) {
    Line line = line_of(rules[i]);
    if (i > 0 && rules[i - 1].collective() < rules[i].collective() &&
        lines.back().conditions == line.conditions && lines.back().algorithm == line.algorithm) {
      lines.back().collectives += ',' + line.collectives;
    } else {
      lines.push_back(std::move(line));
    }
  }
  const auto width_of = [&lines](std::string Line::* column) {
    std::size_t width = 1;
    for (const Line& line : lines) {
      if ((line.*column).size() <= widest_column) width = std::max(width, (line.*column).size());
    }
    return width;
  };
  const std::size_t collectives_width = width_of(&Line::collectives);
  const std::size_t conditions_width = width_of(&Line::conditions);
  std::string text;
  for (const Line& line : lines) {
    text += std::format("{:{}}  {:{}}  -> {}\n", line.collectives, collectives_width, line.conditions,
                        conditions_width, line.algorithm);
  }
  return text;
}

}  // namespace tutti
