// What is the same for all communicators of this process: rules, settings, the node table and shared memory.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "engine/arena.hpp"
#include "engine/channel.hpp"
#include "engine/profiler.hpp"
#include "engine/roster.hpp"
#include "engine/rule_book.hpp"
#include "host/callbacks.h"

namespace tutti::engine {

/// Who is in a communicator, and where. Duplicates share one.
struct Membership {
  Layout layout;
  Neighbours neighbours;
  std::vector<std::uint32_t> neighbour_job_ranks;
  std::vector<Domain> domains;
  std::vector<std::uint32_t> job_ranks;  ///< of all members, kept only for a profile
};

class Job {
 public:
  /// Reads the rules and publishes this process's card. It runs before the job's start-up fence.
  explicit Job(const tutti_settings& settings);

  /// For each new communicator. The first time, it learns of the other processes, and stops the job if they
  /// disagree.
  void join(MPI_Comm comm);
  /// Why Tutti serves no communicator of this job, or nothing.
  const std::string& obstacle() const { return obstacle_; }

  const Roster& roster() const { return *roster_; }
  Cpu cpu() const { return roster_->cpu(); }
  /// Of each stream, since a short-lived one would not earn back the time that they take to set up.
  std::uint64_t calls_before_mailboxes() const { return calls_before_mailboxes_; }
  bool traces() const { return traces_; }
  /// More ranks than cores: waiting must yield.
  bool is_crowded() const { return is_crowded_ || tutti_host_yields_when_idle(); }
  Profiler* profiler() { return profiler_.get(); }
  /// Prints a line of the trace, unless this process has printed it before.
  void trace_once(const std::string& line);
  /// Prints diagnostics once, and stops a strict job on errors.
  void report(const LoadedRules& loaded, bool speaks) const;

  /// Null for a communicator that spans jobs.
  std::shared_ptr<const Membership> membership_of(MPI_Comm comm, int rank, int size);
  void forget(MPI_Comm comm, std::shared_ptr<const Membership> membership);
  /// For a communicator that is made now.
  std::shared_ptr<Edition> current_rules();

  /// Both throw std::runtime_error.
  Arena& arena();
  const Segment& segment_of(std::uint32_t job_rank);

 private:
  void make_arena(const char* size);
  void meet_the_others(CardReader& cards, const std::optional<NodeIds>& roll_call);
  void report_start();

  tutti_host_process process_{};
  int priority_;
  bool traces_;
  bool is_strict_;
  bool has_joined_ = false;
  bool is_crowded_ = false;
  std::uint64_t calls_before_mailboxes_;
  std::string profile_path_;
  RuleBook rules_;
  LoadedRules complaints_;  ///< about the rules and settings, for when a rank can speak for all
  std::optional<Arena> arena_;
  std::string why_no_arena_;
  Card card_;
  std::optional<Roster> roster_;  ///< a process that has an obstacle of its own may do without
  std::string obstacle_;
  std::unique_ptr<Profiler> profiler_;

  std::mutex mutex_;
  std::map<const void*, std::weak_ptr<const Membership>> memberships_;
  std::map<std::uint32_t, Segment> peer_segments_;
  std::set<std::string> traced_;
};

/// Valid between the component's open and close.
Job& job();

}  // namespace tutti::engine
