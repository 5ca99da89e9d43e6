#include "cli/report/table.hpp"

#include <algorithm>
#include <format>

#include "cli/report/html.hpp"
#include "coll_base/rules/words.hpp"

namespace tutti::report {
namespace {

/// One long name must not pad every row.
constexpr std::size_t widest_column = 60;
/// Browsers take seconds over longer tables.
constexpr std::size_t most_html_rows = 2000;
constexpr std::size_t unfolded_rows = 20;

std::span<const Table::Row> first_rows(const Table& table, std::size_t count) {
  return std::span(table.rows).first(std::min(count, table.rows.size()));
}

std::string text_of(const Table& table, std::size_t most_rows) {
  Table::Row headings;
  for (const Table::Column& column : table.columns) headings.cells.push_back(column.heading);
  std::vector<const Table::Row*> rows{&headings};
  for (const Table::Row& row : first_rows(table, most_rows)) rows.push_back(&row);
  std::vector<std::size_t> widths(table.columns.size());
  for (const Table::Row* row : rows) {
    for (std::size_t i = 0; i < widths.size(); ++i)
      widths[i] = std::clamp(row->cells[i].size(), widths[i], widest_column);
  }

  std::string text = std::format("\n{}\n", table.title);
  for (const Table::Row* row : rows) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      const std::string cell = printable(row->cells[i]);
      text += table.columns[i].is_number ? std::format("  {:>{}}", cell, widths[i])
                                         : std::format("  {:<{}}", cell, widths[i]);
    }
    text.resize(text.find_last_not_of(' ') + 1);
    text += row->detail.empty() ? "\n" : std::format("\n      {}\n", printable(row->detail));
  }
  if (table.rows.size() > most_rows)
    text += std::format("  and {} more (see --top)\n", table.rows.size() - most_rows);
  return text;
}

std::string html_of(const Table& table, std::span<const Table::Row> rows) {
  const auto cell = [&](std::string_view tag, std::size_t column, std::string_view text) {
    return std::format("<{}{}>{}", tag, table.columns[column].is_number ? " class=number" : "", escape(text));
  };
  std::string html = "<div class=scroll><table><thead><tr>";
  for (std::size_t i = 0; i < table.columns.size(); ++i) html += cell("th", i, table.columns[i].heading);
  for (const Table::Row& row : rows) {
    html += "\n<tbody><tr>";
    for (std::size_t i = 0; i < row.cells.size(); ++i) html += cell("td", i, row.cells[i]);
    if (!row.detail.empty())
      html += std::format("<tr><td class=detail colspan={}>{}", row.cells.size(), escape(row.detail));
  }
  return html + "</table></div>\n";
}

}  // namespace

std::string to_text(std::span<const Table> tables, std::size_t most_rows) {
  std::string text;
  for (const Table& table : tables) {
    if (!table.rows.empty()) text += text_of(table, most_rows);
  }
  return text;
}

std::string to_html(std::span<const Table> tables) {
  std::string html;
  for (const Table& table : tables) {
    if (table.rows.empty()) continue;
    html += element("h2", table.title) + element("p", table.note) +
            html_of(table, first_rows(table, unfolded_rows));
    if (table.rows.size() <= unfolded_rows) continue;
    const auto folded = first_rows(table, most_html_rows).subspan(unfolded_rows);
    html += std::format("<details><summary>{}</summary>{}</details>\n", count_of(folded.size(), "more row"),
                        html_of(table, folded));
    if (table.rows.size() > most_html_rows)
      html += element("p", std::format("tutti report --top {} prints all rows.", table.rows.size()));
  }
  return html;
}

}  // namespace tutti::report
