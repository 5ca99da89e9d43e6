#include "coll_base/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace tutti {

double quantile(std::vector<double> values, double fraction) {
  std::sort(values.begin(), values.end());
  const double position = fraction * static_cast<double>(values.size() - 1);
  const double below = std::floor(position);
  return std::lerp(values[static_cast<std::size_t>(below)],
                   values[static_cast<std::size_t>(std::ceil(position))], position - below);
}

double median(const std::vector<double>& values) { return quantile(values, 0.5); }

double geometric_mean(std::span<const double> values) {
  double logarithms = 0;
  for (const double value : values) logarithms += std::log(value);
  return std::exp(logarithms / static_cast<double>(values.size()));
}

std::vector<double> speedups(std::span<const double> baseline, std::span<const double> times) {
  std::vector<double> ratios(baseline.size());
  std::transform(baseline.begin(), baseline.end(), times.begin(), ratios.begin(), std::divides{});
  return ratios;
}

}  // namespace tutti
