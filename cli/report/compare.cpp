// Two profiles of one program, call by call.
#include <algorithm>
#include <format>
#include <ranges>

#include "cli/report/profile_report.hpp"
#include "cli/report/units.hpp"
#include "coll_base/rules/words.hpp"

namespace tutti::report {
namespace {

/// Of the mean rank.
struct Times {
  double inside = 0;
  double moving = 0;
  std::uint64_t calls = 0;
};

Times times_of(const profile::Profile& profile, const profile::Totals& totals) {
  const auto ranks = static_cast<double>(profile.covered_ranks());
  return {totals.inside / ranks, std::max(totals.inside - totals.late, 0.0) / ranks, totals.calls};
}

std::string spell_ratio(double first, double second) {
  return first > 0 && second > 0 ? std::format("{:.2f}x", first / second) : "-";
}

}  // namespace

Comparison compare(const profile::Profile& first, const profile::Profile& second) {
  const std::array sides{&first, &second};
  Comparison comparison;
  // The same calls, whatever ran them.
  std::map<profile::Kind, std::array<profile::Totals, 2>> pairs;
  for (std::size_t side = 0; side < sides.size(); ++side) {
    const profile::Profile& profile = *sides[side];
    const char label = "AB"[side];
    for (const auto& [kind, totals] : profile.rows)
      pairs[{kind.collective, kind.mode, kind.nodes, kind.ppn, kind.ranks, kind.least_bytes, kind.most_bytes,
             kind.communicator}][side]
          .add(totals);
    const double inside = times_of(profile, sum_of(profile)).inside;
    comparison.headlines.push_back(std::format(
        "{}: {} ran for {} with {} on {}, {} ({}) of it in collectives.", label, profile.program,
        spell_seconds(profile.elapsed), count_of(profile.job_ranks, "rank"),
        count_of(profile.job_nodes, "node"), spell_seconds(inside), spell_share(inside, profile.elapsed)));
    if (std::ranges::any_of(profile.rows, [](const ProfileRow& row) { return !row.first.is_timed; }))
      comparison.headlines.push_back(
          std::format("{} is of format version 1, which has no times for stock's nonblocking calls.", label));
  }
  const bool has_arrivals = first.has_arrivals && second.has_arrivals;
  const Times a_sum = times_of(first, sum_of(first));
  const Times b_sum = times_of(second, sum_of(second));
  comparison.headlines.push_back(std::format(
      "A's time over B's: {} for the run, {} in collectives{}.", spell_ratio(first.elapsed, second.elapsed),
      spell_ratio(a_sum.inside, b_sum.inside),
      has_arrivals
          ? std::format(", {} after the last rank had arrived", spell_ratio(a_sum.moving, b_sum.moving))
          : ""));

  std::multimap<double, Table::Row, std::greater<>> rows;
  for (const auto& [kind, totals] : pairs) {
    const Times a = times_of(first, totals[0]);
    const Times b = times_of(second, totals[1]);
    rows.emplace(
        std::max(a.inside, b.inside),
        Table::Row{{call_of(kind), layout_of(kind), sizes_of(kind, totals[a.calls != 0 ? 0 : 1]),
                    a.calls == b.calls ? std::to_string(a.calls) : std::format("{} / {}", a.calls, b.calls),
                    spell_seconds(a.inside), spell_seconds(b.inside), spell_ratio(a.inside, b.inside),
                    has_arrivals ? spell_ratio(a.moving, b.moving) : "-", kind.communicator}});
  }
  comparison.tables.push_back({"By call",
                               "Times are the mean of all ranks. Above 1, B is faster.",
                               {{"call", false},
                                {"layout"},
                                {"bytes"},
                                {"calls of all ranks"},
                                {"A"},
                                {"B"},
                                {"A / B"},
                                {"without late"},
                                {"communicator", false}},
                               {std::from_range, std::views::values(rows)}});
  return comparison;
}

}  // namespace tutti::report
