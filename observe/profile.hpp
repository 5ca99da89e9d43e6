// What a job's collectives did and what they cost. docs/profile.md defines each figure.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "coll_base/rules/rule.hpp"
#include "observe/matrix.hpp"

namespace tutti::profile {

/// Kept as text, so that a profile outlives changes to the catalogue.
struct Choice {
  std::string algorithm;  ///< "ring segment=128K"
  std::string rule;       ///< "site.rules:3"

  auto operator<=>(const Choice&) const = default;
};

/// What the calls of one row have in common.
struct Kind {
  Collective collective{};
  Mode mode = Mode::blocking;
  int nodes = 1;
  int ppn = 1;
  int ranks = 1;
  /// The rules' `bytes` lies in this range, ends included. Both are 0 where `has_common_size` is false.
  Bytes least_bytes = 0;
  Bytes most_bytes = 0;
  std::string communicator{};  ///< empty if it has no name
  Choice whole{};
  Choice intra{};  ///< empty unless the algorithm is `han`
  Choice inter{};

  bool is_stock() const { return whole.algorithm == "stock"; }
  /// Tutti does not see a request of the component underneath again, so such rows have only counts.
  bool is_timed() const { return mode == Mode::blocking || !is_stock(); }
  auto operator<=>(const Kind&) const = default;
};

/// Sums over all the processes that made such calls. Times are in seconds.
struct Totals {
  std::uint64_t processes = 0;
  std::uint64_t calls = 0;
  /// The calls' sizes: the rules' `bytes`, or without a common size the mean of the blocks that a rank knows.
  Bytes call_bytes = 0;
  double inside = 0;  ///< in Tutti's code: waiting, moving and reducing
  double moving = 0;
  double reducing = 0;
  double in_flight = 0;  ///< from start to completion
  Bytes on_node_bytes = 0;
  Bytes between_nodes_bytes = 0;
  /// The process with the most time inside, and that time.
  std::uint32_t slowest_rank = 0;
  double slowest_inside = 0;

  double waiting() const { return std::max(inside - moving - reducing, 0.0); }
  Bytes mean_call_bytes() const { return calls == 0 ? 0 : call_bytes / calls; }
  void add(const Totals& other);
  bool operator==(const Totals&) const = default;
};

struct RuleText {
  std::string rule;  ///< "site.rules:3"
  std::string text;

  auto operator<=>(const RuleText&) const = default;
};

/// A rule that matched calls but could not serve them.
struct Refusal {
  RuleText rule;
  std::string needs;

  auto operator<=>(const Refusal&) const = default;
};

struct Profile {
  std::string program;
  std::uint32_t job_ranks = 1;
  std::uint32_t job_nodes = 1;
  /// The ranks whose figures are in here: all, unless it is one part of a job's profile.
  Values covered;
  double elapsed = 0;  ///< seconds
  std::map<std::uint32_t, std::string> node_names;

  std::map<Kind, Totals> rows;
  /// By their position among the job's rules.
  std::map<std::uint32_t, RuleText> unused_rules;
  /// With the number of calls.
  std::map<Refusal, std::uint64_t> passed_over;
  /// The number of communicators that Tutti did not serve, by reason.
  std::map<std::string, std::uint64_t> stepped_aside;

  Matrix rank_traffic;  ///< in ranks of MPI_COMM_WORLD
  Matrix node_traffic;

  std::uint64_t covered_ranks() const;
  bool operator==(const Profile&) const = default;
};

/// Adds the figures of other ranks of the same job. Throws std::runtime_error if they cannot be that.
void merge(Profile& profile, const Profile& part);

/// The same for any number of parts, at least one, in time that grows as n log n.
Profile merge(std::vector<Profile> parts);

/// The range of a row: 0, 1, 2..3, 4..7, ...
Interval size_range_of(Bytes bytes);

}  // namespace tutti::profile
