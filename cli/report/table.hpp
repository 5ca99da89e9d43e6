// A table of plain text, for the terminal or for a page.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace tutti::report {

struct Table {
  struct Column {
    std::string heading;
    bool is_number = true;
  };
  struct Row {
    std::vector<std::string> cells;
    std::string detail{};  ///< a line of its own under the cells
  };

  std::string title;
  std::string note{};
  std::vector<Column> columns{};
  std::vector<Row> rows{};
};

/// Both leave out a table without rows, and say how many rows they have cut off.
std::string to_text(std::span<const Table> tables, std::size_t most_rows);
std::string to_html(std::span<const Table> tables);

}  // namespace tutti::report
