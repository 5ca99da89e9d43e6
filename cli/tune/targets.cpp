#include "cli/tune/targets.hpp"

#include <algorithm>
#include <bit>
#include <format>
#include <stdexcept>

#include "cli/tune/ranges.hpp"

namespace tutti::tune {
namespace {

/// Returns false if the buffers would be too large.
bool add(Targets& targets, const Series& series, Bytes bytes, double weight, Bytes memory) {
  const auto fits = [&](Bytes size) {
    const bench::Cell cell{series.collective, series.mode, size};
    return bench::fits(cell, variation_for(cell, series.shape()), series.ranks, memory);
  };
  if (!fits(bytes)) return false;
  targets[series][bytes] = std::max(targets[series][bytes], weight);
  for (const Bytes guard : guard_sizes) {
    if (has_common_size(series.collective) || !fits(guard)) break;
    targets[series][guard] = std::max(targets[series][guard], weight);
  }
  return true;
}

bool is_wanted(const Series& series, const Options& options) {
  const auto allows = [](const std::vector<int>& values, int value) {
    return values.empty() || std::find(values.begin(), values.end(), value) != values.end();
  };
  return series.ranks > 1 && allows(options.nodes, series.nodes) && allows(options.ppn, series.ppn) &&
         std::any_of(options.cells.begin(), options.cells.end(), [&series](const bench::Cell& cell) {
           return cell.collective == series.collective && cell.mode == series.mode;
         });
}

/// One demand for the wanted calls within a factor of two, at the size of the dearest. The dearest come
/// first.
std::vector<Demand> pooled(std::span<const Demand> demands, const Options& options) {
  const auto is_dearer = [](const Demand& left, const Demand& right) { return left.seconds > right.seconds; };
  std::vector<Demand> sorted(demands.begin(), demands.end());
  std::stable_sort(sorted.begin(), sorted.end(), is_dearer);
  std::map<std::pair<Series, Bytes>, Demand> pools;
  for (Demand demand : sorted) {
    // Persistent calls follow the nonblocking ones' rules.
    if (demand.series.mode == Mode::persistent) demand.series.mode = Mode::nonblocking;
    const bool runs = demand.bytes > 0 || demand.series.collective == Collective::barrier;
    if (!is_wanted(demand.series, options) || !runs || demand.seconds <= 0) continue;
    // A mean size is rarely a whole number of doubles.
    if (demand.bytes > sizeof(double)) demand.bytes -= demand.bytes % sizeof(double);
    const auto [pool, is_new] = pools.try_emplace({demand.series, std::bit_floor(demand.bytes)}, demand);
    if (!is_new) pool->second.seconds += demand.seconds;
  }
  sorted.clear();
  for (const auto& [key, pool] : pools) sorted.push_back(pool);
  std::stable_sort(sorted.begin(), sorted.end(), is_dearer);
  return sorted;
}

}  // namespace

bench::Variation variation_for(const bench::Cell& cell, const Shape& shape) {
  // Calls between nodes are long enough for the clock in smaller batches.
  constexpr int batch_between_nodes = 4;
  const int usual = bench::calls_per_sample(cell, {});
  return {.batch = shape.nodes > 1 ? std::min(usual, batch_between_nodes) : usual};
}

Selection select_grid(const Options& options, const Allocation& allocation) {
  const std::vector<Shape> shapes = allocation.shapes(options.nodes, options.ppn);
  if (shapes.empty()) throw std::invalid_argument("there is nothing to tune with a single rank");
  Selection selection;
  int too_large = 0;
  for (const Shape& shape : shapes) {
    for (const bench::Cell& cell : options.cells) {
      const Series series{shape.nodes, shape.ppn, shape.ranks, cell.collective, cell.mode};
      if (!add(selection.targets, series, cell.bytes, shape.ranks, options.memory)) ++too_large;
    }
  }
  if (too_large > 0) {
    selection.notes.push_back(std::format("left out {} of the largest calls for lack of memory", too_large));
  }
  return selection;
}

Selection select_demands(std::span<const Demand> demands, const Options& options,
                         const Allocation& allocation) {
  constexpr double covered_share = 0.99;
  const std::vector<Demand> ranked = pooled(demands, options);
  double total = 0;
  for (const Demand& demand : ranked) total += demand.seconds;

  Selection selection;
  double covered = 0;
  for (const auto& [series, bytes, own, siblings] : ranked) {
    if (covered >= covered_share) break;
    const double share = own / total;
    covered += share;
    selection.siblings.try_emplace(series, siblings);
    const bool has_ranks = !allocation.members(series.shape()).empty();
    if (has_ranks && add(selection.targets, series, bytes, share, options.memory)) continue;
    selection.notes.push_back(std::format(
        "left out {} nodes={} ppn={} ranks={} bytes={} ({:.1f}% of the time): {}",
        bench::call_name(series.collective, series.mode), series.nodes, series.ppn, series.ranks, bytes,
        100 * share, has_ranks ? "too large for the memory" : "the layout does not fit this job"));
  }
  return selection;
}

}  // namespace tutti::tune
