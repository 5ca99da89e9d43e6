// What the engine keeps for one MPI communicator: who is in it, and which tags its calls use.
#pragma once

#include <memory>
#include <vector>

#include "coll_base/layout.hpp"
#include "coll_base/neighbourhood.hpp"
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
    const auto guess = static_cast<std::size_t>(rank - node_mates.front().rank);
    if (guess < node_mates.size() && node_mates[guess].rank == rank) return static_cast<int>(guess);
    const auto found = std::ranges::lower_bound(node_mates, rank, {}, &Transfer::Peer::rank);
    return found != node_mates.end() && found->rank == rank ? static_cast<int>(found - node_mates.begin())
                                                            : -1;
  }
  Transfer::Peer peer(int rank) const {
    const int index = index_on_node(rank);
    return index < 0 ? Transfer::Peer{rank, nullptr} : node_mates[index];
  }

  Layout layout;
  std::optional<Site> site;
  std::vector<Transfer::Peer> node_mates;  ///< the ranks of this node, in order
  std::vector<std::uint32_t> job_ranks;    ///< of all ranks, kept only for a profile
};

/// Runs of tags that calls take in turn, starting again when all have been taken.
struct TagCycle {
  int take() {
    next = next + 1 < runs ? next + 1 : 0;
    return first_tag - next * tags_per_call;
  }
  int end() const { return first_tag - runs * tags_per_call; }

  static constexpr int tags_per_call = max_window * Address::tags;
  int first_tag;
  int runs;
  int next = 0;
};

/// A call has a run of descending tags, and is named by the first. Tutti's runs lie in the far half of the
/// tags that Open MPI has for nonblocking collectives, and the stock components count up to them from the
/// near end.
class Communicator {
 public:
  Communicator(MPI_Comm comm, const Membership& membership);

  MPI_Comm comm() const { return comm_; }
  const Membership& membership() const { return membership_; }
  const Site& site() const { return *membership_.site; }
  int size() const { return membership_.layout.shape().ranks; }
  /// Throws if the communicator has no topology.
  const Neighbourhood& neighbourhood() { return neighbourhood_ ? *neighbourhood_ : find_neighbourhood(); }
  Address address(int tag) const { return {comm_, tag, context_ + static_cast<std::uint32_t>(tag)}; }

  /// Blocking calls follow one another, so they share their tags, and a rank with no part in one need not
  /// count it.
  int blocking_tags() const { return run(0); }
  /// For the iallreduce by which Open MPI makes a communicator, which ranks may start at different moments.
  int tags_for_open_mpi() const { return run(1); }
  /// A rank without neighbours may skip the neighbourhood calls, so those are counted apart.
  TagCycle& nonblocking_tags(Collective collective) {
    return is_neighbourhood(collective) ? nonblocking_neighbourhood_tags_ : nonblocking_tags_;
  }
  /// These come round unchecked, as on stock: ranks that may skip cannot be asked which are free.
  TagCycle& persistent_neighbourhood_tags() { return persistent_neighbourhood_tags_; }
  PersistentTags& persistent_tags();
  /// Only at a call that all ranks make.
  void keep_stock_from_own_tags() const { tutti_host_rewind_stock_tags(comm_, first_tag_ / 2); }

  /// A blocking call has failed half-way, so its messages could be taken for the next one's.
  bool is_out_of_step = false;

 private:
  int run(int number) const { return first_tag_ - number * TagCycle::tags_per_call; }
  const Neighbourhood& find_neighbourhood();

  MPI_Comm comm_;
  const Membership& membership_;
  std::uint64_t context_;
  int first_tag_;
  TagCycle nonblocking_tags_;
  TagCycle nonblocking_neighbourhood_tags_;
  TagCycle persistent_neighbourhood_tags_;
  std::unique_ptr<Neighbourhood> neighbourhood_;
  std::unique_ptr<PersistentTags> persistent_tags_;
};

}  // namespace tutti::engine
