// All that the search needs from a job. Tests put a simulated machine behind it.
#pragma once

#include <span>
#include <vector>

#include "cli/bench/timing.hpp"
#include "cli/tune/measurements.hpp"

namespace tutti::tune {

class Timer {
 public:
  virtual ~Timer() = default;

  /// Seconds since the start.
  virtual double now() const = 0;
  /// Whether the ranks of the call that it has turned to stay on their cores.
  virtual bool has_bound_ranks() const = 0;
  /// Turns to a call, and forgets all candidates: their next samples are cold, on new communicators.
  virtual void prepare(const Series& series, Bytes bytes) = 0;
  /// Interleaved, with one timing for each candidate. A sample is a short burst, or else a loop of about
  /// `steady_calls` after half as many that are not timed.
  virtual std::vector<bench::Timing> time(std::span<const Candidate> candidates, int rounds,
                                          int steady_calls) = 0;

  /// So many communicators of a series make its calls at the same time, as far as the job has room. Otherwise
  /// one.
  std::map<Series, int> siblings;
};

}  // namespace tutti::tune
