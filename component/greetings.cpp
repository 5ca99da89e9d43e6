#include "component/greetings.hpp"

#include <sched.h>

#include <algorithm>
#include <format>
#include <stdexcept>

#include "host/start_up.h"

namespace tutti::component {
namespace {

void check(int code) {
  if (code != MPI_SUCCESS)
    throw std::runtime_error(std::format("cannot compare notes with another rank: MPI error {}", code));
}

}  // namespace

void Greetings::send(std::span<const std::byte> data, int rank) {
  check(tutti_host_send(comm_, data.data(), data.size(), MPI_BYTE, rank, tutti_host_greeting_tag(), false,
                        &pending_.emplace_back(-1).handle));
}

void Greetings::receive(std::span<std::byte> data, int rank) {
  check(tutti_host_receive(comm_, data.data(), data.size(), MPI_BYTE, rank, tutti_host_greeting_tag(),
                           &pending_.emplace_back(rank).handle));
}

bool Greetings::test() {
  for (Message& message : pending_) {
    std::size_t bytes = 0;
    int error = MPI_SUCCESS;
    if (message.handle != nullptr && tutti_host_test(message.handle, &bytes, &error))
      message.handle = nullptr;
    check(error);
  }
  std::erase_if(pending_, [](const Message& message) { return message.handle == nullptr; });
  return pending_.empty();
}

bool Greetings::wait_for(std::chrono::seconds limit) {
  using Clock = std::chrono::steady_clock;
  // A second at a time, so that a job which was suspended meanwhile loses only one.
  for (; limit.count() > 0; --limit) {
    for (const auto end = Clock::now() + std::chrono::seconds(1); Clock::now() < end;) {
      if (test()) return true;
      sched_yield();
      tutti_host_progress(false);
    }
  }
  return test();
}

void Greetings::wait() { wait_for(std::chrono::seconds::max()); }

bool Greetings::has_heard_from(int rank) const {
  return !std::ranges::contains(pending_, rank, &Message::sender);
}

}  // namespace tutti::component
