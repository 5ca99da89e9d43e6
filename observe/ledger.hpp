// A process's figures for the profile. Its size depends on the kinds of calls and on the peers, not on the
// number of calls. It needs the engine's lock.
#pragma once

#include <map>
#include <set>
#include <span>
#include <tuple>

#include "coll_base/selector.hpp"
#include "engine/tally.hpp"
#include "observe/profile.hpp"

namespace tutti::observe {

using engine::Clock;

/// Sums up the calls of one kind.
class Row {
 public:
  /// Timing each step is too dear for every call, so this picks a sample.
  bool wants_work_times() {
    const std::uint64_t earlier = asked_++;
    return earlier < first_samples || earlier % sampling_period == 0;
  }
  /// `inside` is the time in Tutti's code, and `in_flight` that from start to completion. A call outside the
  /// sample is taken to have worked as long as the last one in it.
  void record(Bytes call_bytes, Clock::duration inside, Clock::duration in_flight,
              const engine::Tally& tally);
  const profile::Totals& totals() const { return totals_; }

 private:
  /// The first calls fault pages in, and must not stand for later ones.
  static constexpr std::uint64_t first_samples = 4;
  /// A prime, so that it does not keep step with a program's loops.
  static constexpr std::uint64_t sampling_period = 17;

  std::uint64_t asked_ = 0;
  engine::WorkTimes sample_;
  profile::Totals totals_;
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
