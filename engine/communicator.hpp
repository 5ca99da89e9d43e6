// What the engine keeps for one MPI communicator: who is in it, and which tags its calls use.
#pragma once

#include <memory>
#include <vector>

#include "coll_base/layout.hpp"
#include "coll_base/parameters.hpp"
#include "engine/persistent_tags.hpp"
#include "engine/transfer.hpp"
#include "host/host.h"

namespace tutti::engine {

/// Who is in a communicator, and where. Duplicates share one.
struct Membership {
  Membership(Layout ranks) : layout(std::move(ranks)) {}  // NOLINT(google-explicit-constructor)
  Membership(const Membership&) = delete;
  Membership& operator=(const Membership&) = delete;

  /// Among the ranks of this node, or -1.
  int index_on_node(int rank) const {
    const auto guess = static_cast<std::size_t>(rank - neighbours.front().rank);
    if (guess < neighbours.size() && neighbours[guess].rank == rank) return static_cast<int>(guess);
    const auto found = std::ranges::lower_bound(neighbours, rank, {}, &Transfer::Peer::rank);
    return found != neighbours.end() && found->rank == rank ? static_cast<int>(found - neighbours.begin())
                                                            : -1;
  }
  Transfer::Peer peer(int rank) const {
    const int index = index_on_node(rank);
    return index < 0 ? Transfer::Peer{rank, nullptr} : neighbours[index];
  }

  Layout layout;
  std::optional<Site> site;
  std::vector<Transfer::Peer> neighbours;  ///< the ranks of this node, in order
  std::vector<std::uint32_t> job_ranks;    ///< of all ranks, kept only for a profile
};

/// A call has a run of descending tags, and is named by the first. Tutti's runs lie in the far half of the
/// tags that Open MPI has for nonblocking collectives, and the stock components count up to them from the
/// near end.
class Communicator {
 public:
  static constexpr int tags_per_call = max_window * Address::tags;

  Communicator(MPI_Comm comm, const Membership& membership)
      : comm_(comm),
        membership_(membership),
        context_(tutti_host_context(comm)),
        runs_(tutti_host_tag_count() / 4 / tags_per_call - 2),
        first_tag_(-tutti_host_tag_count() / 2) {}

  MPI_Comm comm() const { return comm_; }
  const Membership& membership() const { return membership_; }
  const Site& site() const { return *membership_.site; }
  int size() const { return membership_.layout.shape().ranks; }
  Address address(int tag) const { return {comm_, tag, context_ + static_cast<std::uint32_t>(tag)}; }

  /// Blocking calls follow one another, so they share their tags, and a rank with no part in one need not
  /// count it.
  int blocking_tags() const { return run(0); }
  /// For the iallreduce by which Open MPI makes a communicator, which ranks may start at different moments.
  int tags_for_open_mpi() const { return run(1); }
  /// After so many nonblocking calls, the same tags come round again.
  int nonblocking_runs() const { return runs_; }
  int next_nonblocking_tags() {
    next_run_ = next_run_ + 1 < runs_ ? next_run_ + 1 : 0;
    return run(2 + next_run_);
  }
  PersistentTags& persistent_tags() {
    if (!persistent_tags_)
      persistent_tags_ = std::make_unique<PersistentTags>(comm_, run(2 + runs_), runs_, tags_per_call);
    return *persistent_tags_;
  }
  /// Only at a call that all ranks make.
  void keep_stock_from_own_tags() const { tutti_host_rewind_stock_tags(comm_, first_tag_ / 2); }

  /// A blocking call has failed half-way, so its messages could be taken for the next one's.
  bool is_out_of_step = false;

 private:
  int run(int number) const { return first_tag_ - number * tags_per_call; }

  MPI_Comm comm_;
  const Membership& membership_;
  std::uint64_t context_;
  int runs_;
  int first_tag_;
  int next_run_ = 0;
  std::unique_ptr<PersistentTags> persistent_tags_;
};

}  // namespace tutti::engine
