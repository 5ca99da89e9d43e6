// `tutti explain`: which rule a call would meet, and what its algorithm would cost.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "verify/cost.hpp"

namespace tutti::cli {

struct Question {
  Collective collective{};
  Mode mode = Mode::blocking;
  Shape shape{};
  Bytes bytes = 0;
  bool commutative = true;
  Cpu cpu = this_cpu();
  bool is_reproducible = false;
};

struct Explanation {
  struct Stage {
    const Rule* winner;
    std::vector<PassedOver> passed_over;
  };
  Question question;
  std::vector<Stage> stages{};            ///< the whole call, then for `han` its two stages
  std::vector<std::string> candidates{};  ///< of `auto`, which starts on the first
  std::optional<Cost> cost{};
  std::string why_no_cost{};
};

/// The rules must outlive the result. Throws std::invalid_argument for a shape that cannot exist.
Explanation explain(const Question& question, const Rules& rules);

std::string explanation_text(const Explanation& explanation);
std::string explanation_json(const Explanation& explanation);

}  // namespace tutti::cli
