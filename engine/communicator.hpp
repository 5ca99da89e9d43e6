// What the engine keeps for one MPI communicator: who is in it, and which tags its calls use.
#pragma once

#include <memory>
#include <vector>

#include "coll_base/layout.hpp"
#include "coll_base/neighbourhood.hpp"
#include "coll_base/parameters.hpp"
#include "engine/board.hpp"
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
  std::uint64_t fingerprint = 0;           ///< of those, equal in all processes
};

/// A call's tags. They descend from the first, in one run for each variant of its signature.
struct Tags {
  int first;
  int variants = 1;
};

/// Tags that calls take in turn, starting again when all have been taken.
struct TagCycle {
  Tags take() {
    next = next + 1 < calls ? next + 1 : 0;
    return {first_tag - next * variants * Address::run, variants};
  }
  int end() const { return first_tag - calls * variants * Address::run; }

  int first_tag;
  int calls;
  int variants;
  int next = 0;
};

/// Tutti's tags lie in the far half of those that Open MPI has for nonblocking collectives, and the stock
/// components count up to them from the near end. Entering a call and the destructor need the engine's lock.
class Communicator {
 public:
  Communicator(MPI_Comm comm, const Membership& membership, Board& board);
  ~Communicator();
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;

  /// Never 0. It is equal on all its ranks, and differs between the communicators that two processes share.
  std::uint64_t identity() const { return context_ | 1; }
  MPI_Comm comm() const { return comm_; }
  const Membership& membership() const { return membership_; }
  const Site& site() const { return *membership_.site; }
  int size() const { return membership_.layout.shape().ranks; }
  /// Throws if the communicator has no topology.
  const Neighbourhood& neighbourhood() { return neighbourhood_ ? *neighbourhood_ : find_neighbourhood(); }
  Address address(const Tags& tags, Signature signature, int track) const {
    const int tag = tags.first - track * Address::tags;
    return {comm_, tag, tags.variants, context_ + static_cast<std::uint32_t>(tag), signature};
  }

  /// Gives a call its number, and its position unless it has one. It notes the call on the board.
  void enter(Entry& entry) {
    const Mode mode = entry.signature.mode();
    Sequence& sequence = sequences_[index_of(mode)];
    entry.number = ++sequence.calls;
    if (mode != Mode::persistent) {
      const bool is_for_all = has_common_size(entry.signature.collective());
      entry.signature = entry.signature.at(2 * sequence.calls_for_all + is_for_all);
      sequence.calls_for_all += is_for_all;
    }
    board_.books[board_.latest_book = Board::book_of(context_, mode)].note(identity(), entry);
  }

  /// Blocking calls follow one another, so they share their tags, and a rank with no part in one need not
  /// count it.
  const Tags& blocking_tags() const { return blocking_tags_; }
  /// For the iallreduce by which Open MPI makes a communicator, which ranks may start at different moments.
  Tags tags_for_open_mpi() const { return {run(0)}; }
  /// For the meetings of the nonblocking calls' studies.
  Tags tags_for_meetings() const { return {run(1)}; }
  /// For the questions that any rank may ask another on MPI_COMM_WORLD.
  int tag_for_inquiries() const { return run(2); }
  /// A rank without neighbours may skip the neighbourhood calls, so those are counted apart.
  TagCycle& nonblocking_tags(Collective collective) {
    return is_neighbourhood(collective) ? nonblocking_neighbourhood_tags_ : nonblocking_tags_;
  }
  /// These come round unchecked, as on stock: ranks that may skip cannot be asked which are free.
  TagCycle& persistent_neighbourhood_tags() { return persistent_neighbourhood_tags_; }
  PersistentTags& persistent_tags();
  int persistent_variants() const { return nonblocking_tags_.variants; }
  /// Only at a call that all ranks make.
  void keep_stock_from_own_tags() const { tutti_host_rewind_stock_tags(comm_, first_tag_ / 2); }

  /// A blocking call has failed half-way, so its messages could be taken for the next one's.
  bool is_out_of_step = false;
  bool has_reported_truncation = false;

 private:
  /// Programs start blocking and nonblocking calls in different orders on different ranks, so each mode
  /// counts apart.
  struct Sequence {
    std::uint32_t calls = 0;
    std::uint32_t calls_for_all = 0;
  };

  int run(int number) const { return first_tag_ - number * Address::run; }
  const Neighbourhood& find_neighbourhood();

  MPI_Comm comm_;
  const Membership& membership_;
  std::uint64_t context_;
  Board& board_;
  std::array<Sequence, all_modes.size()> sequences_{};
  int first_tag_;
  Tags blocking_tags_;
  TagCycle nonblocking_tags_;
  TagCycle nonblocking_neighbourhood_tags_;
  TagCycle persistent_neighbourhood_tags_;
  std::unique_ptr<Neighbourhood> neighbourhood_;
  std::unique_ptr<PersistentTags> persistent_tags_;
};

}  // namespace tutti::engine
