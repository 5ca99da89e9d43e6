#include "component/stop.hpp"

#include <format>
#include <print>
#include <thread>

#include "host/host.h"

namespace tutti::component {

void stop_job(std::chrono::milliseconds delay, const std::function<std::string()>& message) {
  std::this_thread::sleep_for(delay);
  std::print(stderr, "{}tutti: stopping the job.\n", message());
  // The launcher needs a moment to forward the message.
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  tutti_host_stop_job();
}

}  // namespace tutti::component
