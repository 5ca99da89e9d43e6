// Stock's coll_tuned_*_algorithm and coll_libnbc_*_algorithm settings as rules.
#pragma once

#include <string>
#include <vector>

#include "coll_base/rules/stock_algorithms.hpp"

namespace tutti {

struct ForcedAlgorithm {
  std::string setting;  ///< "coll_tuned_bcast_algorithm=6"
  LoadedRules loaded;
};

/// One entry for each setting that is not 0.
std::vector<ForcedAlgorithm> load_forced_algorithms(Component component, const SettingLookup& lookup);

}  // namespace tutti
