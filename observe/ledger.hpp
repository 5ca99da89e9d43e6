// A process's figures for the profile. Its size depends on the kinds of calls and on the peers, not on the
// number of calls. Any thread may use it.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <tuple>

#include "coll_base/selector.hpp"
#include "engine/tally.hpp"
#include "observe/arrivals.hpp"
#include "observe/profile.hpp"

namespace tutti::observe {

using engine::Clock;
using profile::Caller;

/// One call's part of the profile.
struct Reading {
  explicit Reading(Clock::time_point now) : started(now) {}

  Clock::time_point started;
  Clock::duration inside{};
  Row* row = nullptr;  ///< null until the call runs
  Bytes call_bytes = 0;
  engine::Tally tally;
  std::uint32_t number = 0;
  /// Finding the caller takes a microsecond or two, so it is known only for long calls and for a sample.
  const Caller* caller = nullptr;
  bool is_in_sample = false;
  // See Attendance. The key is 0 for a call that has no place among the others.
  std::uint64_t key = 0;
  Clock::time_point previous;
  int ranks = 0;
  bool is_source = false;
};

/// Sums up the calls of one kind.
class Row {
 public:
  /// Timing each step is too dear for every call, so this picks a sample.
  bool wants_work_times() {
    const std::uint64_t earlier = asked_++;
    return earlier < first_samples || earlier % sampling_period == 0;
  }
  /// `inside` is the time in the program's calls, and `in_flight` that from start to completion. A call
  /// outside the sample is taken to have worked as long as the last one in it.
  void record(Bytes call_bytes, Clock::duration inside, Clock::duration in_flight,
              const engine::Tally& tally);
  const profile::Totals& totals() const { return totals_; }

 private:
  friend class Ledger;
  /// The first calls fault pages in, and must not stand for later ones.
  static constexpr std::uint64_t first_samples = 4;
  /// A prime, so that it does not keep step with a program's loops.
  static constexpr std::uint64_t sampling_period = 17;

  std::uint64_t asked_ = 0;
  engine::WorkTimes sample_;
  profile::Totals totals_;
  std::map<const Caller*, profile::Share> callers_;
  profile::Share unplaced_;  ///< the calls since the last one in the sample of callers
};

class Ledger {
 public:
  /// Later names count as one, in case a program makes up a name for each of a million communicators.
  static constexpr std::size_t most_names = 1000;

  /// `rules` excludes the defaults, and must outlive the ledger.
  Ledger(std::uint32_t rank, std::span<const std::uint32_t> node_of_job_rank, const Rules& rules);

  /// What these three return lasts as long as the ledger.
  Row& row_for(const Query& query, const Shape& shape, const Decision& decision,
               std::string_view communicator_name);
  /// The counters of the user's rules that match the call but cannot serve it.
  std::vector<std::uint64_t*> refusals_of(const Query& query, const Selector& selector,
                                          const Decision& decision);
  std::span<engine::Sent> sent_by_job_rank() { return sent_; }

  /// The same on all its ranks, and different for each communicator. `name` stands for its members and
  /// identity, which later ones may share.
  std::uint64_t identify_communicator(std::uint64_t name);
  /// For a call that has ended.
  void record(const Reading& reading, Clock::time_point end);

  /// For MPI_Pcontrol.
  void pause(bool pauses);
  bool is_paused() const { return is_paused_.load(std::memory_order_relaxed); }

  /// See ArrivalLog.
  Arrivals arrivals(std::int64_t offset) const;
  void blame(const Arrivals& all, std::int64_t offset);
  /// This rank's part of the profile.
  profile::Profile snapshot() const;

 private:
  /// Mode, nodes, ppn, ranks, least size, communicator name, and the rule of each level.
  using Key = std::tuple<Mode, int, int, int, Bytes, const std::string*, std::array<const Rule*, 3>>;

  const Rule* lasting(const Rule* rule);
  const std::string* lasting(std::string_view name);
  void add_rows(profile::Profile& profile) const;
  void add_rules(profile::Profile& profile) const;
  void add_traffic(profile::Profile& profile) const;

  mutable std::mutex mutex_;
  std::atomic<bool> is_paused_ = false;
  Clock::time_point resumed_ = Clock::now();
  Clock::duration elapsed_{};  ///< before that
  ArrivalLog arrivals_;
  bool has_blamed_ = false;
  std::map<std::uint64_t, std::uint64_t> communicators_;  ///< how many have had each name
  std::uint32_t rank_;
  std::vector<std::uint32_t> nodes_;
  const Rules& rules_;
  std::map<Key, Row> rows_;
  std::map<std::pair<const Rule*, Need>, std::uint64_t> refusals_;
  std::vector<engine::Sent> sent_;
  std::set<std::string, std::less<>> names_;
  /// Copies of the rules in communicators' info keys, by their text.
  std::map<std::string, Rule> info_rules_;
};

}  // namespace tutti::observe
