#include "cli/tune/search.hpp"

#include <algorithm>
#include <deque>
#include <limits>
#include <tuple>

#include "cli/tune/series_search.hpp"

namespace tutti::tune {
namespace {

/// Seconds for each unit of weight.
double price_of(const Errand& errand) { return errand.seconds / errand.weight; }

double greatest_weight(const std::map<Bytes, double>& sizes) {
  double greatest = 0;
  for (const auto& [bytes, weight] : sizes) greatest = std::max(greatest, weight);
  return greatest;
}

class Search {
 public:
  Search(const Targets& targets, const Allocation& allocation, const SearchOptions& options, Timer& timer,
         Measurements& measurements)
      : options_(options), timer_(timer) {
    // The series that matter most go first. Those of equal weight stay together by layout, which is slow to
    // change.
    std::vector<const Targets::value_type*> order;
    for (const auto& entry : targets) order.push_back(&entry);
    std::stable_sort(order.begin(), order.end(), [](const auto* left, const auto* right) {
      return greatest_weight(left->second) > greatest_weight(right->second);
    });
    for (const auto* entry : order) {
      const auto& [series, sizes] = *entry;
      const std::tuple key{series.nodes, series.ppn, series.ranks};
      if (!layouts_.contains(key)) layouts_.emplace(key, allocation.layout_of(series.shape()));
      progress_.pending +=
          series_.emplace_back(series, sizes, layouts_.at(key), options, measurements[series])
              .errands()
              .size();
    }
  }

  /// Goes through all series again and again, each time at a higher price.
  Progress run(const std::function<void(const Progress&)>& on_progress) {
    constexpr double price_step = 4;
    for (double price = lowest_price(); price < unaffordable; price = lowest_price()) {
      for (SeriesSearch& series : series_) {
        while (run_one(series, price * price_step)) {
          if (on_progress) on_progress(progress_);
        }
      }
    }
    return progress_;
  }

 private:
  static constexpr double unaffordable = std::numeric_limits<double>::infinity();

  bool fits(const Errand& errand) const { return timer_.now() + errand.seconds < options_.budget_seconds; }

  double lowest_price() const {
    double lowest = unaffordable;
    for (const SeriesSearch& series : series_) {
      for (const Errand& errand : series.errands()) {
        if (fits(errand)) lowest = std::min(lowest, price_of(errand));
      }
    }
    return lowest;
  }

  bool run_one(SeriesSearch& series, double price) {
    const std::vector<Errand> errands = series.errands();
    const auto next = std::find_if(errands.begin(), errands.end(), [&](const Errand& errand) {
      return price_of(errand) <= price && fits(errand);
    });
    if (next == errands.end() || !series.run(*next, timer_)) return false;
    ++progress_.done;
    progress_.pending = progress_.pending - errands.size() + series.errands().size();
    return true;
  }

  const SearchOptions& options_;
  Timer& timer_;
  std::map<std::tuple<int, int, int>, Layout> layouts_;
  std::deque<SeriesSearch> series_;
  Progress progress_;
};

}  // namespace

Progress search(const Targets& targets, const Allocation& allocation, const SearchOptions& options,
                Timer& timer, Measurements& measurements,
                const std::function<void(const Progress&)>& on_progress) {
  const Progress progress = Search(targets, allocation, options, timer, measurements).run(on_progress);
  std::erase_if(measurements, [](const auto& entry) { return entry.second.empty(); });
  return progress;
}

}  // namespace tutti::tune
