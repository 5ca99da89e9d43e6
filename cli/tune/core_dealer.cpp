#include "cli/tune/core_dealer.hpp"

#include <unistd.h>

#include <algorithm>
#include <numeric>

namespace tutti::tune {

CoreDealer::CoreDealer(Seat seat, int members)
    : index_(seat.index), places_(members), random_(seat.node + 1) {
  std::iota(places_.begin(), places_.end(), 0);
  if (sched_getaffinity(0, sizeof allowed_, &allowed_) != 0 ||
      CPU_COUNT(&allowed_) < sysconf(_SC_NPROCESSORS_ONLN))
    return;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed_)) cores_.push_back(core);
  }
}

void CoreDealer::deal() {
  if (is_bound()) return;
  std::shuffle(places_.begin(), places_.end(), random_);
  std::shuffle(cores_.begin(), cores_.end(), random_);
  cpu_set_t one{};
  CPU_SET(cores_[places_[index_] % cores_.size()], &one);
  sched_setaffinity(0, sizeof one, &one);
  sched_setaffinity(0, sizeof allowed_, &allowed_);
}

}  // namespace tutti::tune
