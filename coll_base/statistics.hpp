// Summaries of timings. They rest on order statistics, because one interrupt can multiply a sample.
#pragma once

#include <span>
#include <vector>

namespace tutti {

/// Interpolated between neighbours. `values` must not be empty.
double quantile(std::vector<double> values, double fraction);

double median(const std::vector<double>& values);

double geometric_mean(std::span<const double> values);

/// How many times faster `times` is than `baseline`, round by round. Pairing cancels the machine's drift.
std::vector<double> speedups(std::span<const double> baseline, std::span<const double> times);

}  // namespace tutti
