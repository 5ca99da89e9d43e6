// What the timing loop hands back.
#pragma once

#include <vector>

namespace tutti::bench {

struct Timing {
  std::vector<double> seconds{};  ///< per call on the slowest rank, one for each round
  bool is_right = true;

  void append(const Timing& later) {
    seconds.insert(seconds.end(), later.seconds.begin(), later.seconds.end());
    is_right = is_right && later.is_right;
  }
};

}  // namespace tutti::bench
