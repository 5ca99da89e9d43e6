// Writes rules for stock Open MPI's tuned component.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "coll_base/rules/files.hpp"

namespace tutti {

struct StockTarget {
  Format format = Format::classic;  ///< or `json`
  /// Nodes are taken to be filled in turn with this many ranks.
  std::optional<int> ppn{};
  /// Where stock measures a message in another way, each size of communicator needs a block of its own.
  /// Beyond this size only the powers of two get one.
  int exact_ranks = 256;
};

struct StockText {
  std::string text;
  /// What the format cannot express, one sentence each, most of them after the rule's origin.
  std::vector<std::string> losses;
};

/// Throws `std::runtime_error` if `ppn` is needed and missing, or if the rules need millions of blocks.
StockText write_stock(const Rules& rules, const StockTarget& target);

}  // namespace tutti
