// What the hardware allows, to set beside the times of collectives on two ranks.
#include <benchmark/benchmark.h>

#include <array>
#include <atomic>
#include <cstring>
#include <vector>

#include "engine/arena.hpp"
#include "engine/processor.hpp"

namespace tutti {
namespace {

struct alignas(engine::line_pair) Flag {
  std::atomic<std::uint64_t> phase;
};
std::array<std::array<Flag, 2>, 2> cells;
std::array<std::uint64_t, 2> phases{};

void exchange_flags(int thread, std::uint64_t phase) {
  cells[thread][phase % 2].phase.store(phase, std::memory_order_release);
  while (cells[1 - thread][phase % 2].phase.load(std::memory_order_acquire) != phase) engine::relax();
}

/// Two cores each write a buffer and a flag, then copy the other's buffer: the least that an exchange through
/// shared memory does. With no bytes it is a barrier.
void two_cores_exchange(benchmark::State& state) {
  constexpr std::size_t largest = std::size_t{1} << 20;
  static std::array<std::array<std::array<char, largest>, 2>, 2> slots;
  const int thread = state.thread_index();
  const auto size = static_cast<std::size_t>(state.range(0));
  std::vector<char> own(size + 1, 1);
  std::uint64_t phase = phases[thread];
  for ([[maybe_unused]] const auto iteration : state) {
    ++phase;
    std::memcpy(slots[thread][phase % 2].data(), own.data(), size);
    exchange_flags(thread, phase);
    std::memcpy(own.data(), slots[1 - thread][phase % 2].data(), size);
    benchmark::DoNotOptimize(own.data());
  }
  phases[thread] = phase;
  // Google Benchmark divides the time by the iterations of both threads together.
  state.counters["exchange"] =
      benchmark::Counter(static_cast<double>(state.iterations()),
                         benchmark::Counter::kAvgThreadsRate | benchmark::Counter::kInvert);
}
BENCHMARK(two_cores_exchange)->Arg(0)->Arg(1 << 10)->Arg(32 << 10)->Arg(1 << 20)->Threads(2)->UseRealTime();

}  // namespace
}  // namespace tutti
