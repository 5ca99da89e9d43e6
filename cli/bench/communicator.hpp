// The communicators that are timed, and the one that referees them.
#pragma once

#include <mpi.h>

#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "coll_base/collective.hpp"
#include "coll_base/layout.hpp"

namespace tutti::bench {

/// An info key and its value. No key means no hint.
struct Hint {
  std::string key{};
  std::string value{};
};

inline Hint without_tutti() { return {"ompi_comm_coll_preference", "^tutti"}; }
inline Hint with_rules(const std::string& rules) { return {"tutti_rules", rules}; }

/// A duplicate, made with a hint that decides who serves its collectives.
class Contender {
 public:
  /// With `copies`, it is that many duplicates.
  Contender(MPI_Comm parent, const Hint& hint, int copies = 1);
  ~Contender();
  Contender(const Contender&) = delete;
  Contender& operator=(const Contender&) = delete;

  MPI_Comm communicator() const { return communicators_[0]; }
  /// Its duplicates, with a topology if the collective needs one. All ranks must ask together.
  std::span<const MPI_Comm> communicators_for(Collective collective) const;
  /// With the same hint, which MPI_Comm_dup would drop. The caller frees it.
  MPI_Comm duplicate_for(Collective collective) const;

  /// Where sizes vary, it has made a sample's very calls just before they are timed.
  bool repeats_calls = false;

 private:
  MPI_Info info_ = MPI_INFO_NULL;
  std::vector<MPI_Comm> communicators_;
  mutable std::vector<MPI_Comm> graphs_;
};

/// Synchronises the ranks and collects their timings, without Tutti.
class Referee {
 public:
  explicit Referee(MPI_Comm group);

  MPI_Comm communicator() const { return own_.communicator(); }
  int rank() const { return rank_; }
  const Shape& shape() const { return shape_; }
  /// This rank's node, numbered in the order of the nodes' lowest ranks, and its index there.
  const Seat& seat() const { return seat_; }
  /// What one rank's buffers may take: `wanted`, or less on a node that is short of memory.
  Bytes memory_allowance(Bytes wanted) const;

  /// Made of point-to-point messages, so that it is no contender's barrier.
  void synchronise() const;
  /// Leaves the largest of each value on all ranks.
  void maximise(std::span<double> values) const;
  /// Runs `action` on rank 0 only. If it throws, all ranks throw a JobError.
  void on_first_rank(const std::function<void()>& action) const;

 private:
  Contender own_;
  int rank_ = 0;
  Shape shape_;
  Seat seat_{};
};

/// Such as "Open MPI v4.1.4".
std::string library_name();

/// A failure that all ranks meet at the same point.
struct JobError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Runs `body` between MPI_Init and MPI_Finalize. A JobError is printed once; any other exception aborts the
/// job, since the other ranks would wait for ever.
cli::ExitCode run_job(const std::function<cli::ExitCode(const Referee& world)>& body);

}  // namespace tutti::bench
