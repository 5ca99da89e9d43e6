// The timing loop, in plain MPI. All contenders go through the same code, buffers and synchronisation.
#pragma once

#include <functional>
#include <map>
#include <random>
#include <span>
#include <vector>

#include "cli/bench/caller.hpp"
#include "cli/bench/communicator.hpp"
#include "cli/bench/timing.hpp"

namespace tutti::bench {

/// The same on all ranks, so they can all decide alike what to time next.
struct Rounds {
  std::vector<Timing> timings;  ///< one for each contender
  double elapsed;               ///< seconds, with the untimed work
};

class Trial {
 public:
  /// With a `part`, the referee's ranks form several communicators, which make their calls at the same time.
  Trial(const Referee& referee, const Cell& cell, const Variation& variation, Memory& memory,
        const Referee* part = nullptr);
  ~Trial();
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  /// In a round each contender gives one sample, in shuffled order. Contenders must outlive the trial.
  Rounds run(
      std::span<const Contender* const> contenders, int rounds,
      const std::function<void()>& before_round = [] {});

  /// Unless 0, a sample repeats its calls to about so many, after half as many that are not timed.
  int steady_calls = 0;

 private:
  using Requests = std::vector<MPI_Request>;

  double sample(const Contender& contender);
  void rehearse(const Contender& contender);
  void run_sample(const Contender& contender, Requests& requests) const;
  Requests& requests_of(const Contender& contender);
  void free_persistent_requests();
  void run_calls(const Contender& contender, Requests& requests) const;
  void run_cycles(const Contender& contender) const;
  void complete(std::span<MPI_Request> requests) const;

  const Referee& referee_;
  Cell cell_;
  Variation variation_;
  Workload workload_;
  Caller caller_;
  std::map<const Contender*, Requests> requests_;
  std::minstd_rand order_source_;
  std::uint64_t rounds_begun_ = 0;
  Memory evicting_;
};

}  // namespace tutti::bench
