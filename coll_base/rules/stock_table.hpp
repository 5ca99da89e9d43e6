// Rules flattened into stock's shape: for each collective, ranges of ranks, and in those, ranges of sizes.
#pragma once

#include <vector>

#include "coll_base/rules/stock_rules.hpp"
#include "coll_base/rules/to_stock.hpp"

namespace tutti {

struct StockChoice {
  const Algorithm* algorithm = nullptr;  ///< null for the defaults
  std::array<std::uint64_t, all_fields.size()> fields{};

  bool operator==(const StockChoice&) const = default;
};

struct StockRow {
  Interval sizes;
  StockChoice choice;

  bool operator==(const StockRow&) const = default;
};

/// Its rows cover all sizes in rising order.
struct StockBlock {
  std::optional<Spread> spread;
  Interval ranks;
  std::vector<StockRow> rows;
};

/// The blocks without a spread come last, and cover all communicators in rising order.
struct StockCollective {
  Collective collective;
  std::vector<StockBlock> blocks;
};

std::vector<StockCollective> tabulate(const Rules& rules, const StockTarget& target,
                                      std::vector<std::string>& losses);

}  // namespace tutti
