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
  bool is_timed = true;  ///< format version 1 has only counts for stock's requests

  bool is_stock() const { return whole.algorithm == "stock"; }
  auto operator<=>(const Kind&) const = default;
};

/// Where the program makes a call, and with what.
struct Caller {
  std::string place;  ///< "libpetsc.so+0x1a2b"
  std::string datatype;
  std::string operation;

  auto operator<=>(const Caller&) const = default;
};

struct Share {
  std::uint64_t calls = 0;
  double seconds = 0;

  bool operator==(const Share&) const = default;
};

struct SlowestCall {
  double seconds = 0;
  std::uint32_t rank = 0;
  std::uint64_t number = 0;  ///< among those of its communicator and mode

  bool operator==(const SlowestCall&) const = default;
};

/// Sums over all the processes that made such calls. Times are in seconds.
struct Totals {
  std::uint64_t processes = 0;
  std::uint64_t calls = 0;
  /// The calls' sizes: the rules' `bytes`, or without a common size the mean of the blocks that a rank knows.
  Bytes call_bytes = 0;
  double inside = 0;  ///< in the call, or in those that start, test and wait for it
  double moving = 0;
  double reducing = 0;
  double in_flight = 0;  ///< from start to completion
  Bytes on_node_bytes = 0;
  Bytes between_nodes_bytes = 0;
  /// The process with the most time inside, and that time.
  std::uint32_t slowest_rank = 0;
  double slowest_inside = 0;
  /// The part of `inside` that went by before the last rank arrived, and by that rank.
  double late = 0;
  std::map<std::uint32_t, double> late_ranks{};
  SlowestCall slowest_call{};
  std::map<Caller, Share> callers{};

  double waiting() const { return std::max(inside - late - moving - reducing, 0.0); }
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
  /// Whether the ranks have compared their arrivals, which they do in MPI_Finalize.
  bool has_arrivals = false;
  /// The function and line at each caller's place, as far as they are known.
  std::map<std::string, std::string> places;
  /// By node: how long its busiest rank had calls under way that span nodes, and that all ranks had begun.
  std::map<std::uint32_t, double> link_seconds;
  /// What `auto` made of each kind of call that it has raced.
  std::map<std::string, std::string> choices;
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
