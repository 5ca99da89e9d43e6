#include "cli/bench/results.hpp"

#include <algorithm>
#include <array>
#include <format>
#include <iomanip>
#include <iterator>
#include <nlohmann/json.hpp>
#include <sstream>

#include "coll_base/catalogue.hpp"
#include "coll_base/statistics.hpp"

namespace tutti::bench {
namespace {

constexpr int name_width = 26;
constexpr int size_width = 9;
constexpr int time_width = 20;
constexpr int ratio_width = 8;

struct Mean {
  std::string name;
  std::vector<double> ratios;  ///< one for each contender
};

Mean mean_of(std::string name, std::span<const Row> rows) {
  Mean mean{std::move(name), {}};
  for (std::size_t contender = 0; contender < rows.front().figures.size(); ++contender) {
    std::vector<double> ratios;
    for (const Row& row : rows) ratios.push_back(row.figures[contender].ratio);
    mean.ratios.push_back(geometric_mean(ratios));
  }
  return mean;
}

/// For each call over its sizes, and then over all cells.
std::vector<Mean> geometric_means(const std::vector<Row>& rows) {
  const auto name = [](const Row& row) { return call_name(row.cell.collective, row.cell.mode); };
  std::vector<Mean> means;
  for (auto first = rows.begin(); first != rows.end();) {
    const auto past =
        std::find_if(first, rows.end(), [&](const Row& row) { return name(row) != name(*first); });
    means.push_back(mean_of(name(*first), {first, past}));
    first = past;
  }
  if (!rows.empty()) means.push_back(mean_of("all", rows));
  return means;
}

std::string table_line(std::string_view name, std::string_view size, const std::vector<std::string>& times,
                       const std::vector<std::string>& ratios) {
  std::string line = std::format("{:<{}}{:>{}}", name, name_width, size, size_width);
  for (std::size_t contender = 0; contender < times.size(); ++contender) {
    line += std::format("{:>{}}", times[contender], time_width);
    if (contender > 0) line += std::format("{:>{}}", ratios[contender], ratio_width);
  }
  return line + '\n';
}

std::string spell_time(const Figures& figures) {
  if (!figures.is_right) return "WRONG RESULT";
  const double spread = (figures.upper_quartile_us - figures.lower_quartile_us) / 2 / figures.median_us;
  return std::format("{:.{}f} +-{:>3.0f}%", figures.median_us, figures.median_us < 10 ? 3 : 1, 100 * spread);
}

std::string spell_ratio(double ratio) { return std::format("{:.2f}x", ratio); }

std::string table_head(const Results& results) {
  std::string head = std::format("{}; nodes={} ppn={} ranks={}\n", results.library, results.shape.nodes,
                                 results.shape.ppn, results.shape.ranks);
  std::vector<std::string> titles;
  for (const std::string& name : results.contenders) {
    const bool is_rules = name.find("->") != std::string::npos;
    const std::string title = is_rules ? std::format("[{}]", titles.size() + 1) : name;
    if (is_rules) head += std::format("{} {}\n", title, name);
    titles.push_back(title + " (us)");
  }
  return head + '\n' + table_line("call", "bytes", titles, std::vector<std::string>(titles.size(), "ratio"));
}

std::string table_row(const Results& /*results*/, const Row& row) {
  std::vector<std::string> times;
  std::vector<std::string> ratios;
  for (const Figures& figures : row.figures) {
    times.push_back(spell_time(figures));
    ratios.push_back(spell_ratio(figures.ratio));
  }
  return table_line(call_name(row.cell.collective, row.cell.mode), spell_size(row.cell.bytes), times, ratios);
}

std::string table_foot(const Results& results) {
  std::string foot;
  if (results.contenders.size() > 1 && !results.rows.empty()) {
    foot += "\nGeometric means\n";
    for (const Mean& mean : geometric_means(results.rows)) {
      std::vector<std::string> ratios;
      std::transform(mean.ratios.begin(), mean.ratios.end(), std::back_inserter(ratios), spell_ratio);
      foot += table_line(mean.name, "", std::vector<std::string>(ratios.size()), ratios);
    }
  }
  if (!results.skipped.empty()) foot += "\nLeft out\n";
  for (const auto& [cell, reason] : results.skipped) {
    foot += std::format("{} from {}: {}\n", call_name(cell.collective, cell.mode), spell_size(cell.bytes),
                        reason);
  }
  return foot;
}

std::string csv_head(const Results& /*results*/) {
  return "collective,mode,bytes,nodes,ppn,ranks,contender,rounds,median_us,q1_us,q3_us,ratio,right\n";
}

std::string csv_row(const Results& results, const Row& row) {
  std::ostringstream csv;
  for (std::size_t contender = 0; contender < row.figures.size(); ++contender) {
    const Figures& figures = row.figures[contender];
    csv << std::format("{},{},{},{},{},{},", name_of(row.cell.collective), name_of(row.cell.mode),
                       row.cell.bytes, results.shape.nodes, results.shape.ppn, results.shape.ranks)
        << std::quoted(results.contenders[contender], '"', '"')
        << std::format(",{},{:.6g},{:.6g},{:.6g},{:.4g},{}\n", row.rounds, figures.median_us,
                       figures.lower_quartile_us, figures.upper_quartile_us, figures.ratio, figures.is_right);
  }
  return csv.str();
}

std::string as_json(const Results& results) {
  using Json = nlohmann::ordered_json;
  const auto describe = [](const Cell& cell) {
    return Json{
        {"collective", name_of(cell.collective)}, {"mode", name_of(cell.mode)}, {"bytes", cell.bytes}};
  };
  Json json{{"library", results.library},   {"nodes", results.shape.nodes},     {"ppn", results.shape.ppn},
            {"ranks", results.shape.ranks}, {"contenders", results.contenders}, {"cells", Json::array()},
            {"skipped", Json::array()},     {"geometric_means", Json::object()}};
  for (const Row& row : results.rows) {
    Json& cell = json["cells"].emplace_back(describe(row.cell));
    cell["rounds"] = row.rounds;
    for (const Figures& figures : row.figures) {
      cell["results"].push_back(Json{{"median_us", figures.median_us},
                                     {"q1_us", figures.lower_quartile_us},
                                     {"q3_us", figures.upper_quartile_us},
                                     {"ratio", figures.ratio},
                                     {"right", figures.is_right}});
    }
  }
  for (const auto& [cell, reason] : results.skipped)
    json["skipped"].emplace_back(describe(cell))["reason"] = reason;
  for (const Mean& mean : geometric_means(results.rows)) json["geometric_means"][mean.name] = mean.ratios;
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

constexpr auto nothing = [](const auto&... /*parts*/) { return std::string(); };

}  // namespace

Row summarise(const Cell& cell, std::span<const Timing> timings) {
  constexpr double microseconds = 1e6;
  Row row{cell, timings.front().seconds.size(), {}};
  for (const Timing& timing : timings) {
    row.figures.push_back({.median_us = median(timing.seconds) * microseconds,
                           .lower_quartile_us = quantile(timing.seconds, 0.25) * microseconds,
                           .upper_quartile_us = quantile(timing.seconds, 0.75) * microseconds,
                           .ratio = median(speedups(timings.front().seconds, timing.seconds)),
                           .is_right = timing.is_right});
  }
  return row;
}

std::string Printer::whole(const Results& results) const {
  std::string text = head(results);
  for (const Row& each : results.rows) text += row(results, each);
  return text + foot(results);
}

const Printer& printer_for(Format format) {
  static const std::array printers{Printer{table_head, table_row, table_foot},
                                   Printer{csv_head, csv_row, nothing}, Printer{nothing, nothing, as_json}};
  return printers[index_of(format)];
}

}  // namespace tutti::bench
