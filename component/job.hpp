// What is the same for all communicators of this process: rules, settings, the node table and the engine. All
// state lives here, from the component's opening to its closing.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "coll_libnbc/nonblocking.hpp"
#include "coll_tuned/blocking.hpp"
#include "component/learned_file.hpp"
#include "component/profiler.hpp"
#include "component/roster.hpp"
#include "component/rule_book.hpp"
#include "component/watchman.hpp"
#include "host/callbacks.h"

namespace tutti::component {

using engine::Membership;

class Job {
 public:
  /// Reads the rules and publishes this process's card. It runs before the job's start-up fence.
  explicit Job(const tutti_settings& settings);
  ~Job();
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  /// For each new communicator. The first time, it learns of the other processes, and stops the job if they
  /// disagree.
  void join(MPI_Comm comm);
  /// Why Tutti serves no communicator of this job, or nothing.
  const std::string& obstacle() const { return obstacle_; }

  const Roster& roster() const { return *roster_; }
  Cpu cpu() const { return roster_->cpu(); }
  bool is_reproducible() const { return is_reproducible_; }
  bool traces() const { return traces_; }
  Profiler* profiler() { return profiler_.get(); }
  /// Prints a line of the trace, unless this process has printed it before.
  void trace_once(const std::string& line);
  /// Prints diagnostics once, and stops a strict job on errors.
  void report(const LoadedRules& loaded, bool speaks) const;

  /// The topic, the finding, and its fix if it is a problem.
  using Note = std::function<void(const char*, const std::string&, const char*)>;
  void diagnose(const Note& note);

  /// Null for a communicator that spans jobs.
  std::shared_ptr<const Membership> membership_of(MPI_Comm comm, int rank, int size);
  void forget(MPI_Comm comm, std::shared_ptr<const Membership> membership);
  /// For a communicator that is made now.
  std::shared_ptr<Edition> current_rules();

  /// Unless there is an obstacle.
  engine::Engine& engine() { return *engine_; }
  engine::Lessons& lessons() { return lessons_; }
  Watchman& watchman() { return *watchman_; }
  BlockingPath& blocking() { return *blocking_; }
  NonblockingPath& nonblocking() { return *nonblocking_; }

 private:
  void make_arena(const char* size);
  void meet_the_others(CardReader& cards, const std::optional<NodeIds>& roll_call);
  void start_engine();
  void report_start();
  void finalize() noexcept;
  void diagnose_node(const Note& note);

  tutti_host_process process_{};
  int priority_;
  bool traces_;
  bool is_strict_;
  bool is_reproducible_;
  bool checks_;
  std::chrono::seconds stall_;
  bool has_joined_ = false;
  std::string profile_path_;
  std::string learned_path_;
  RuleBook rules_;
  LoadedRules complaints_;  ///< about the rules and settings, for when a rank can speak for all
  std::optional<engine::Arena> arena_;
  std::string why_no_arena_;
  Card card_;
  std::optional<Roster> roster_;  ///< a process that has an obstacle of its own may do without
  std::string obstacle_;
  std::unique_ptr<Profiler> profiler_;
  std::optional<engine::Engine> engine_;
  engine::Lessons lessons_;
  std::optional<LearnedFile> learned_;
  std::optional<Watchman> watchman_;
  std::optional<BlockingPath> blocking_;
  std::optional<NonblockingPath> nonblocking_;

  std::vector<std::uint32_t> node_mates_;  ///< the job's ranks on this node, in order

  std::mutex mutex_;
  std::map<const void*, std::weak_ptr<const Membership>> memberships_;
  std::mutex trace_mutex_;
  std::set<std::string> traced_;
};

/// Valid between the component's open and close.
Job& job();

}  // namespace tutti::component
