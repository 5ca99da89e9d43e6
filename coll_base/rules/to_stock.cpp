#include "coll_base/rules/to_stock.hpp"

#include <algorithm>
#include <format>
#include <iterator>
#include <stdexcept>

#include "coll_base/join.hpp"
#include "coll_base/rules/stock_table.hpp"

namespace tutti {
namespace {

using Table = std::vector<StockCollective>;

bool has_request_limits(const Table& table) {
  for (const StockCollective& entry : table) {
    for (const StockBlock& block : entry.blocks) {
      const auto is_limited = [](const StockRow& row) {
        return row.choice.fields[index_of(Field::requests)] != 0;
      };
      if (std::any_of(block.rows.begin(), block.rows.end(), is_limited)) return true;
    }
  }
  return false;
}

std::string write_classic(const Table& table, bool version_2) {
  std::string text = version_2 ? "rule-file-version-2\n" : "";
  const auto line = [&text](const auto& value, std::string_view remark) {
    std::format_to(std::back_inserter(text), "{:<24} # {}\n", value, remark);
  };
  line(table.size(), "collectives");
  for (const auto& [collective, blocks] : table) {
    text += '\n';
    line(index_of(collective), name_of(collective));
    line(blocks.size(), "communicator sizes");
    for (const StockBlock& block : blocks) {
      line(block.ranks.first, "ranks, and more");
      line(block.rows.size(), "rules");
      for (const auto& [sizes, choice] : block.rows) {
        const auto fields = std::span(choice.fields).first(version_2 ? 3 : 2);
        const StockName stock =
            choice.algorithm != nullptr ? choice.algorithm->tuned : StockName{0, "defaults"};
        line(std::format("{} {} {}", sizes.first, stock.id, join(fields, " ")), stock.name);
      }
    }
  }
  return text;
}

/// Open MPI 6 misreads "inf" as a size of communicator, so open ends are left out.
void append_bounds(std::vector<std::string>& members, std::string_view key, const Interval& range) {
  if (range.first > 0) members.push_back(std::format(R"("{}_min": {})", key, range.first));
  if (range.last != unbounded) members.push_back(std::format(R"("{}_max": {})", key, range.last));
}

/// One line. Algorithms go by id, because Open MPI 6 renamed one.
std::string json_of(const StockRow& row) {
  constexpr std::array<std::string_view, all_fields.size()> field_keys{"faninout", "seg_size", "reqs"};
  std::vector<std::string> members;
  append_bounds(members, "msg_size", row.sizes);
  members.push_back(
      std::format(R"("alg": {})", row.choice.algorithm != nullptr ? row.choice.algorithm->tuned.id : 0));
  for (const Field field : all_fields) {
    const std::uint64_t value = row.choice.fields[index_of(field)];
    if (value != 0) members.push_back(std::format(R"("{}": {})", field_keys[index_of(field)], value));
  }
  return std::format("{{{}}}", join(members, ", "));
}

std::string json_of(const StockBlock& block) {
  std::vector<std::string> members;
  append_bounds(members, "comm_size", block.ranks);
  if (block.spread) {
    members.push_back(std::format(R"("comm_rank_distribution": "{}")",
                                  block.spread == Spread::one_node ? "single-node" : "one-per-node"));
  }
  std::vector<std::string> rows;
  for (const StockRow& row : block.rows) rows.push_back(json_of(row));
  return std::format("      {{{}, \"rules\": [\n        {}\n      ]}}", join(members, ", "),
                     join(rows, ",\n        "));
}

std::string write_json(const Table& table) {
  std::vector<std::string> lists;
  for (const auto& [collective, blocks] : table) {
    std::vector<std::string> objects;
    for (const StockBlock& block : blocks) objects.push_back(json_of(block));
    lists.push_back(std::format("\n    \"{}\": [\n{}\n    ]", name_of(collective), join(objects, ",\n")));
  }
  return std::format(
      "{{\n  \"rule_file_version\": 3,\n  \"module\": \"tuned\",\n  \"collectives\": {{{}\n  }}\n}}\n",
      join(lists, ","));
}

}  // namespace

StockText write_stock(const Rules& rules, const StockTarget& target) {
  StockText result;
  const Table table = tabulate(rules, target, result.losses);
  if (target.format == Format::json) {
    result.text = write_json(table);
    return result;
  }
  const bool version_2 = has_request_limits(table);
  if (version_2) {
    result.losses.emplace_back(
        "warning: request limits need version 2 of the format; Open MPI before 4.1.8 and 5.0.7 drops the "
        "file");
  }
  result.text = write_classic(table, version_2);
  return result;
}

}  // namespace tutti
