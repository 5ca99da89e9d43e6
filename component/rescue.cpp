#include "component/rescue.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

namespace tutti::component {
namespace {

sem_t wake_up;
std::atomic<const std::function<void()>*> saver = nullptr;
/// 0 once the signal has been passed on. A child of `fork` has no thread to wake either.
std::atomic<pid_t> listener = 0;

void on_sigterm(int number) {
  if (listener == getpid()) return static_cast<void>(sem_post(&wake_up));
  // The program's handler has called the one that it found, which would have been the default.
  std::signal(number, SIG_DFL);
  std::raise(number);
}

[[gnu::destructor]] void save_at_exit() {
  if (const auto* const save = saver.load(); save != nullptr && listener == getpid()) (*save)();
}

/// Notes the action that it replaces. Libraries such as PETSc install theirs after MPI_Init.
void stand_in_front(struct sigaction& earlier) {
  struct sigaction current{};
  sigaction(SIGTERM, nullptr, &current);
  if (current.sa_handler == on_sigterm || current.sa_handler == SIG_IGN) return;
  struct sigaction own{};
  own.sa_handler = on_sigterm;
  own.sa_flags = SA_RESTART;
  sigaction(SIGTERM, &own, &earlier);
}

void await_sigterm(const std::stop_token& stop, struct sigaction earlier) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  for (timespec deadline{};; stand_in_front(earlier)) {
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    ++deadline.tv_sec;
    if (sem_clockwait(&wake_up, CLOCK_MONOTONIC, &deadline) == 0) break;
  }
  if (!stop.stop_requested()) (*saver)();
  struct sigaction current{};
  sigaction(SIGTERM, nullptr, &current);
  if (current.sa_handler == on_sigterm) sigaction(SIGTERM, &earlier, nullptr);
  listener = 0;
  if (!stop.stop_requested()) kill(getpid(), SIGTERM);
}

}  // namespace

Rescue::Rescue(std::function<void()> save) : save_(std::move(save)) {
  sem_init(&wake_up, 0, 0);
  saver = &save_;
  listener = getpid();
  struct sigaction earlier{};
  stand_in_front(earlier);
  thread_ = std::jthread(await_sigterm, earlier);
}

Rescue::~Rescue() {
  thread_.request_stop();
  sem_post(&wake_up);
  thread_.join();
  saver = nullptr;
}

}  // namespace tutti::component
