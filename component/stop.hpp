// Ends a job that cannot go on, with one message.
#pragma once

#include <chrono>
#include <functional>
#include <string>

namespace tutti::component {

/// How long a process leaves it to another to speak.
inline constexpr std::chrono::seconds time_to_speak{10};

/// Waits for `delay`, in which another process may end the job. Then prints the message and ends it.
[[noreturn]] void stop_job(std::chrono::milliseconds delay, const std::function<std::string()>& message);

/// For what all processes should have seen. One of them speaks; if it fails to, the others do.
[[noreturn]] inline void stop_job(bool speaks, const std::function<std::string()>& message) {
  stop_job(speaks ? std::chrono::seconds(0) : time_to_speak, message);
}

}  // namespace tutti::component
