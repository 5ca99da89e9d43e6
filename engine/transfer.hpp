// One message in flight, as the transport sees it.
#pragma once

#include <mpi.h>

#include <optional>
#include <span>

#include "coll_base/parameters.hpp"
#include "coll_base/steps.hpp"
#include "engine/signature.hpp"
#include "engine/support.hpp"

namespace tutti::engine {

class Link;

/// Messages between two ranks with the same address match in order.
struct Address {
  /// A refused loan is sent again with the next lower tag, since later messages may have overtaken it.
  static constexpr int tags = 2;

  /// A call has a run of so many tags for each variant of its signature.
  static constexpr int run = max_window * tags;

  /// For messages through Open MPI. It takes a division, which those in shared memory are spared.
  int tag() const { return first_tag - signature.variant(variants) * run; }

  MPI_Comm comm;
  int first_tag;
  int variants = 1;
  std::uint64_t key;  ///< stands for the communicator and the first tag in shared memory
  Signature signature{};
  [[no_unique_address]] Fieldwise fieldwise{};
};

/// How long to wait for an envelope without posting a receive.
struct Patience {
  unsigned looks = 0;
  bool yields = false;
  [[no_unique_address]] Fieldwise fieldwise{};
};

/// Whole elements of a user's buffer, which Open MPI can pack by itself.
struct Elements {
  std::byte* first;
  Bytes count;
  MPI_Datatype type;
};

struct Transfer : FromRecycler {
  struct Peer {
    int rank;
    Link* link;  ///< null without shared memory between the two
    [[no_unique_address]] Fieldwise fieldwise{};
  };

  Transfer(const Address& where, std::span<const Peer> ranks, bool is_send, std::byte* bytes, Bytes length)
      : address(where), peers(ranks), data(bytes), size(length), sends(is_send) {}
  virtual ~Transfer() = default;

  /// Where `data` is null, the bytes go through these. `write` takes those from `done` on.
  virtual void read(Bytes from, std::byte* target, Bytes length) = 0;
  virtual void write(const std::byte* source, Bytes length) = 0;
  virtual std::optional<Elements> as_elements() const = 0;
  /// Its elements are on a device, and Open MPI has ways to move them that bypass the host.
  virtual bool is_for_open_mpi() const { return false; }
  virtual void on_complete() = 0;

  Address address;
  std::span<const Peer> peers;  ///< only a send may have several
  std::byte* data;
  Bytes size;  ///< for a receive, the room
  Bytes done = 0;
  Bytes unit = 1;  ///< fragments hold whole elements of this size
  Handling handling;
  Clock::duration* copying = nullptr;  ///< for a profile
  bool is_synchronous = false;         ///< through Open MPI, it ends only once its receiver has got to it
  int error = MPI_SUCCESS;
  Signature stranger;  ///< with MPI_ERR_NOT_SAME: that of the message which came instead

  // The transport's books.
  std::uint32_t pending = 1;  ///< things to wait for; it is complete at 0
  bool sends;
  Transfer* next = nullptr;
  Loan spill;  ///< the bytes from `done` on, of a send whose source must be free at once
};

}  // namespace tutti::engine
