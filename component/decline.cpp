// For a process whose Open MPI does not fit.
#include "component/card.hpp"
#include "host/fit.h"

bool tutti_decline_job(const char* reason) try {
  tutti_host_process process{};
  process.job_size = 2;  // all that matters is that there may be others
  process.host_name = "";
  process.unsupported = reason;
  tutti::component::publish_card(process, {}, {});
  return true;
} catch (const std::exception&) {
  return false;
}

// Only such a process publishes a card without a host.
bool tutti_is_first_to_decline(uint32_t rank) try {
  tutti::component::CardReader cards(rank, {});
  for (uint32_t earlier = rank; earlier-- > 0;) {
    const auto card = cards.read(earlier);
    if (card && card->is_unsupported && tutti::component::details_of(earlier).host.empty()) return false;
  }
  return true;
} catch (const std::exception&) {
  return true;
}
