// Finds out who came last to each call, with no message while the job runs. Each rank logs its calls, and at
// the end the ranks compare their logs.
//
// A log that is full keeps a priority sample (Duffield, Lund and Thorup, 2007). A call's priority is the time
// since the call before, over a number that all ranks draw alike. So they keep nearly the same calls, and
// every long wait.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace tutti::observe {

class Row;

/// One rank's part in one call. Times are in nanoseconds on its own clock.
struct Attendance {
  std::uint64_t key;  ///< looks random, and is the same on all ranks of the call
  Row* row;
  std::int64_t previous;  ///< when it was in the communicator's call before
  std::int64_t arrival;
  std::int64_t end;
  std::int64_t inside;  ///< which is taken to have come last
  int ranks;
  bool is_source;  ///< the others wait for it, even if not for each other

  double period() const { return static_cast<double>(end - previous) + 1; }
  double priority() const { return period() / (static_cast<double>(key >> 11) + 1) * 0x1p53; }
};

/// What some ranks know together, on the clock of rank 0.
struct Arrivals {
  struct Moment {
    std::int64_t time = INT64_MIN;
    std::uint32_t rank = 0;
  };
  struct Call {
    std::uint64_t key;
    double priority;
    Moment last;
    Moment source;
    int ranks;  ///< that it has been heard of from
  };

  void add(const Arrivals& others);

  double threshold = 0;     ///< calls of a lower priority have been dropped somewhere
  std::vector<Call> calls;  ///< by key
};

/// How long a row's calls took, and how much of that went by before each rank arrived.
struct Lateness {
  double inside = 0;
  std::map<std::uint32_t, double> by_last_rank;
};

class ArrivalLog {
 public:
  explicit ArrivalLog(std::size_t capacity = 1 << 15) : capacity_(capacity) {}

  void add(const Attendance& attendance);
  /// `offset` turns this rank's times into rank 0's.
  Arrivals summary(std::uint32_t rank, std::int64_t offset) const;
  /// Takes what all ranks know. The figures are estimates in nanoseconds.
  std::map<Row*, Lateness> blame(const Arrivals& all, std::int64_t offset) const;

 private:
  std::size_t capacity_;
  double threshold_ = 0;
  std::vector<Attendance> log_;
};

}  // namespace tutti::observe
