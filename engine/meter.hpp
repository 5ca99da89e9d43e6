// A process's figures for the profile. Each cached call has a meter of its own, so that counting takes no
// lock and no look-up. A meter hands its sums to the process's ledger when it goes, or when the job ends.
#pragma once

#include <mpi.h>

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <tuple>
#include <unordered_map>

#include "coll_base/profile/profile.hpp"
#include "coll_base/schedule.hpp"
#include "engine/executor.hpp"

namespace tutti::engine {

struct CallTimes {
  std::chrono::nanoseconds inside{};     ///< in Tutti's code
  std::chrono::nanoseconds in_flight{};  ///< from start to completion
  const WorkTimes* work = nullptr;       ///< if `wants_work_times` asked for them
};

/// What a meter is for. Nothing here outlives the communicator.
struct MeteredCall {
  MPI_Comm comm;
  std::span<const std::uint32_t> job_ranks;  ///< of the communicator's members
  const Site& site;
  const Selector& selector;
  const Call& call;
  const Decision& decision;
  /// What each call runs: none for `stock`, and two where counts are fetched first.
  std::span<const Schedule* const> schedules;
};

class Ledger;

/// Counts the calls of one cached decision on one communicator, which one thread at a time makes. It may
/// outlive the communicator.
class Meter {
 public:
  Meter(std::shared_ptr<Ledger> ledger, const MeteredCall& call, std::string_view communicator_name);
  ~Meter();
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;

  /// Timing each step is too dear for every call, so this picks a sample.
  bool wants_work_times() {
    const std::uint64_t earlier = asked_++;
    return earlier < first_samples || earlier % sampling_period == 0;
  }

  /// A call outside the sample is taken to have worked as long as the last one in it.
  void record(const CallTimes& times) {
    if (times.work != nullptr) sample_ = *times.work;
    const auto reducing = std::min(sample_.reducing, times.inside);
    ++sums_.calls;
    sums_.inside += times.inside;
    sums_.in_flight += times.in_flight;
    sums_.work.reducing += reducing;
    sums_.work.copying += std::min(sample_.copying, times.inside - reducing);
  }

 private:
  friend class Ledger;
  /// The first calls fault pages in, and must not stand for later ones.
  static constexpr std::uint64_t first_samples = 4;
  /// A prime, so that it does not keep step with a program's loops.
  static constexpr std::uint64_t sampling_period = 17;

  struct Sums {
    std::uint64_t calls = 0;
    std::chrono::nanoseconds inside{};
    std::chrono::nanoseconds in_flight{};
    WorkTimes work;
  };

  std::uint64_t asked_ = 0;
  WorkTimes sample_;
  Sums sums_;

  // Of one call.
  Bytes call_bytes_;
  std::vector<profile::Flow> flows_;
  std::vector<std::uint64_t*> refusal_counts_;

  std::shared_ptr<Ledger> ledger_;
  profile::Totals* totals_ = nullptr;
  std::size_t position_ = 0;  ///< among the ledger's meters
};

/// Any thread may use it. Its size depends on the kinds of calls and on the peers, not on the number of
/// calls.
class Ledger {
 public:
  /// Later names count as one, in case a program makes up a name for each of a million communicators.
  static constexpr std::size_t most_names = 1000;

  /// `rules` excludes the defaults. It must last as long as meters are made.
  Ledger(std::uint32_t rank, std::span<const std::uint32_t> node_of_job_rank, const Rules& rules);

  /// This rank's part of the profile. No call may be running.
  profile::Profile snapshot();

 private:
  friend class Meter;
  /// Mode, nodes, ppn, ranks, least size, communicator name, and the rule of each level.
  using Key = std::tuple<Mode, int, int, int, Bytes, const std::string*, std::array<const Rule*, 3>>;

  void admit(Meter& meter, const MeteredCall& call, std::string_view communicator_name);
  void dismiss(Meter& meter);
  void settle(Meter& meter);
  const Rule* lasting(const Rule* rule);
  const std::string* lasting(std::string_view name);
  void add_rows(profile::Profile& profile) const;
  void add_rules(profile::Profile& profile) const;
  void add_traffic(profile::Profile& profile) const;

  std::uint32_t rank_;
  std::vector<std::uint32_t> nodes_;
  const Rules& rules_;

  std::mutex mutex_;
  std::vector<Meter*> meters_;
  std::map<Key, profile::Totals> rows_;
  std::map<std::pair<const Rule*, Need>, std::uint64_t> refusals_;
  std::unordered_map<std::uint32_t, profile::Flow> flows_;  ///< by receiver
  std::set<std::string, std::less<>> names_;
  /// Copies of the rules in communicators' info keys, by their text.
  std::map<std::string, Rule> info_rules_;
};

}  // namespace tutti::engine
