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
