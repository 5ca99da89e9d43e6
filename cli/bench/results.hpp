// A sweep's figures, and the three ways to print them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/bench/options.hpp"
#include "cli/bench/timing.hpp"
#include "coll_base/layout.hpp"

namespace tutti::bench {

struct Figures {
  double median_us;
  double lower_quartile_us;
  double upper_quartile_us;
  double ratio;  ///< the baseline's time over this one's: the median of the rounds' ratios
  bool is_right;
};

struct Row {
  Cell cell;
  std::size_t rounds;
  std::vector<Figures> figures;  ///< one for each contender
};

struct Skipped {
  Cell cell;
  std::string reason;
};

struct Results {
  std::string library;
  Shape shape;
  std::vector<std::string> contenders;  ///< the first is the baseline
  std::vector<Row> rows{};
  std::vector<Skipped> skipped{};
};

Row summarise(const Cell& cell, std::span<const Timing> timings);

/// Output comes in parts, so that rows can be shown as they are measured, and survive a library's crash.
struct Printer {
  std::string (*head)(const Results&);
  std::string (*row)(const Results&, const Row&);
  std::string (*foot)(const Results&);

  std::string whole(const Results& results) const;
};

const Printer& printer_for(Format format);

}  // namespace tutti::bench
