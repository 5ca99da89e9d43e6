// What deciding, laying out and planning cost as rules and ranks grow. See docs/scaling.md.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <format>
#include <random>

#include "coll_base/rules/sources.hpp"
#include "verify/script.hpp"

namespace tutti {
namespace {

constexpr int ppn = 32;

Rules rules_from(const std::string& text) {
  LoadedRules loaded = load_inline_rules(text, "benchmark");
  if (loaded.has_errors) throw std::invalid_argument(loaded.messages);
  return std::move(loaded.rules);
}

/// Every rule applies to the communicator and wins at some size. The calls go round `range(1)` random sizes.
void warm_decision(benchmark::State& state) {
  constexpr Bytes sizes_per_rule = 100;
  const auto count = static_cast<Bytes>(state.range(0));
  std::string text;
  for (Bytes rule = 1; rule <= count; ++rule) {
    text += std::format("allreduce bytes=..{} -> {}\n", rule * sizes_per_rule,
                        rule % 2 == 0 ? "ring" : "rabenseifner");
  }
  const Rules rules = rules_from(text);
  const Shape shape{4, ppn, 4 * ppn};
  const Selector selector({&rules}, shape);

  std::mt19937_64 random(1);
  std::vector<Query> queries(state.range(1));
  for (Query& query : queries) {
    query = {.collective = Collective::allreduce, .total = random() % (count * sizes_per_rule) * shape.ranks};
  }
  selector.decide(queries.front());
  while (state.KeepRunningBatch(std::ssize(queries))) {
    for (const Query& query : queries) benchmark::DoNotOptimize(selector.decide(query));
  }
}
BENCHMARK(warm_decision)->ArgsProduct({{10, 100'000}, {1, 64, 4096}})->ArgNames({"rules", "sizes"});

enum class Placement : std::uint8_t { consecutive, round_robin, shuffled };

void layout(benchmark::State& state, Placement placement) {
  const auto ranks = static_cast<std::uint32_t>(state.range(0));
  const auto nodes = static_cast<std::uint32_t>(ranks / state.range(1));
  std::vector<std::uint32_t> node_ids(ranks);
  for (std::uint32_t rank = 0; rank < ranks; ++rank) node_ids[rank] = rank % nodes;
  if (placement == Placement::consecutive) std::sort(node_ids.begin(), node_ids.end());
  if (placement == Placement::shuffled) std::shuffle(node_ids.begin(), node_ids.end(), std::mt19937(1));
  while (state.KeepRunning()) benchmark::DoNotOptimize(Layout(node_ids));
  state.counters["bytes_per_rank"] = static_cast<double>(Layout(node_ids).memory_bytes()) / ranks;
}

void a_million_ranks(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgsProduct({{1'000'000}, {1, 2, ppn}})
      ->ArgNames({"ranks", "ppn"})
      ->Unit(benchmark::kMillisecond);
}
BENCHMARK_CAPTURE(layout, consecutive, Placement::consecutive)->Apply(a_million_ranks);
BENCHMARK_CAPTURE(layout, round_robin, Placement::round_robin)->Apply(a_million_ranks);
BENCHMARK_CAPTURE(layout, shuffled, Placement::shuffled)->Apply(a_million_ranks);

/// Records rank 0's first segment: as root and leader, it has the most to do.
void plan(benchmark::State& state, Collective collective, std::string_view algorithm, Bytes bytes) {
  const auto ranks = static_cast<int>(state.range(0));
  const Layout layout = layout_of({ranks / ppn, ppn, ranks});
  const Rules rules = rules_from(std::format("{} -> {}", name_of(collective), algorithm));
  Workload workload{.collective = collective, .bytes = bytes, .unit = is_reduction(collective) ? 8U : 1U};
  workload.decision = Selector({&rules}, layout.shape()).decide(query_of(call_of(workload, ranks, 0), ranks));
  const Participant first(layout, workload, 0);
  const Recycler recycler;
  Recorder recorder;
  LabelPost post;
  while (state.KeepRunning()) benchmark::DoNotOptimize(recorder.record(first.schedule, 0, 0, post));

  const Steps steps = recorder.record(first.schedule, 0, 0, post).steps;
  state.counters["steps"] = static_cast<double>(steps.size());
  state.counters["messages"] = static_cast<double>(std::ranges::count_if(steps, [](const Step& step) {
    return !std::holds_alternative<Copy>(step) && !std::holds_alternative<Reduce>(step) &&
           !std::holds_alternative<Wait>(step);
  }));
  state.counters["segments"] = static_cast<double>(first.schedule.segments());
}

void growing_ranks(benchmark::internal::Benchmark* benchmark) {
  benchmark->RangeMultiplier(32)->Range(1 << 10, 1 << 20)->ArgName("ranks")->Unit(benchmark::kMicrosecond);
}
using enum Collective;
BENCHMARK_CAPTURE(plan, allreduce_recursive_doubling, allreduce, "recursive_doubling", 8)
    ->Apply(growing_ranks);
BENCHMARK_CAPTURE(plan, allreduce_rabenseifner, allreduce, "rabenseifner", 1 << 30)->Apply(growing_ranks);
BENCHMARK_CAPTURE(plan, allreduce_ring, allreduce, "ring segment=1K", 1 << 30)->Apply(growing_ranks);
BENCHMARK_CAPTURE(plan, allreduce_han, allreduce, "han", 1 << 30)->Apply(growing_ranks);
BENCHMARK_CAPTURE(plan, bcast_binomial, bcast, "binomial segment=1K", 1 << 30)->Apply(growing_ranks);
BENCHMARK_CAPTURE(plan, barrier_han, barrier, "han", 0)->Apply(growing_ranks);
BENCHMARK_CAPTURE(plan, gather_binomial, gather, "binomial", 8)->Apply(growing_ranks);
BENCHMARK_CAPTURE(plan, allgather_bruck, allgather, "bruck", 8)->Apply(growing_ranks);
BENCHMARK_CAPTURE(plan, allgather_han, allgather, "han", 8)->Apply(growing_ranks);
BENCHMARK_CAPTURE(plan, alltoall_pairwise, alltoall, "pairwise", 8)->Apply(growing_ranks);

}  // namespace
}  // namespace tutti

BENCHMARK_MAIN();
