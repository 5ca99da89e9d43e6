// Unbound ranks stay on the cores where they happen to land, and which ones share a core or a cache can
// decide a race. Dealing them out anew for each round keeps a rule from fitting one job's luck.
#pragma once

#include <sched.h>

#include <random>
#include <vector>

#include "coll_base/layout.hpp"

namespace tutti::tune {

class CoreDealer {
 public:
  /// `members` is at least the number of ranks on this one's node.
  CoreDealer(Seat seat, int members);

  /// The ranks of a node call this equally often, and then spread evenly. A bound rank stays where it is.
  void deal();
  bool is_bound() const { return cores_.size() < 2; }

 private:
  int index_;
  std::vector<int> places_;
  std::minstd_rand random_;
  cpu_set_t allowed_{};
  std::vector<int> cores_;  ///< none if the rank is bound
};

}  // namespace tutti::tune
