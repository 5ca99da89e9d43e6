// Carries the messages of all communicators: within a node through links, and otherwise through Open MPI.
//
// On a link, the sender alone chooses where the payload goes, and says so in an envelope. A long message goes
// in fragments, which are packed straight into chunks and unpacked straight out of them. No function here
// waits.
#pragma once

#include <functional>
#include <string_view>

#include "engine/chunks.hpp"
#include "engine/network.hpp"

namespace tutti::engine {

class Transport {
 public:
  /// Tells the user, if they asked for a trace, what takes the slow path and why.
  using DetourReport = std::function<void(std::string_view what, std::string_view why)>;

  /// Gives the arena of the node's process with that index, or null if it cannot be had.
  using Attach = std::function<std::shared_ptr<Arena>(std::size_t index)>;

  /// `own` may be null. A monitored node leaves to Open MPI the payloads of algorithms that know nothing of
  /// shared memory, so that its counts are whole.
  Transport(const Arena* own, std::size_t own_index, std::size_t processes, const Attach& attach,
            bool is_monitored, DetourReport report);
  ~Transport();
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;

  /// Whether that process has got as far as the constructor, which `link_to` needs.
  bool has_heard_from(std::size_t index) const;
  /// Null unless both processes could attach each other's arena.
  Link* link_to(std::size_t index) const;

  /// Null without shared memory.
  const Arena* arena() const { return own_; }

  /// Sends bytes that lie in one piece, if that takes only one envelope on each link and no waiting.
  bool send_at_once(std::span<const Transfer::Peer> peers, const Address& address, const std::byte* data,
                    Bytes size, const Handling& handling);
  /// The link's next message, if it has that address and size and has come in one envelope, or else null. The
  /// caller reads the bytes and then takes the envelope from the link.
  static const std::byte* peek_at_once(Link& link, const Address& address, Bytes size, Patience patience);
  /// Both keep a reference to the transfer until it is complete, which it may be on return.
  void send(Transfer& transfer);
  void receive(Transfer& transfer);

  /// These say whether anything has moved.
  bool poll();
  bool poll(Link& link);
  /// Empties the queue of one peer after the other if that peer is stuck, so that it can run ahead while this
  /// process is busy with other calls of MPI.
  bool relieve_a_peer();

  /// Whether this process will go on polling until its sends have ended. If not, they must get through
  /// without it.
  bool is_attended = true;

  bool is_idle() const { return active_.empty() && network_.is_idle(); }
  bool waits_for_open_mpi() const { return !network_.is_idle(); }
  bool is_streaming() const { return network_.is_streaming(); }
  /// For a caller that is about to spin.
  void prefetch() const;

 private:
  /// An envelope that came before its receive.
  struct Early : FromRecycler {
    Envelope envelope;
    Link* link;
    std::uint64_t number;
    Early* next;
  };
  struct Bucket {
    Chain<Transfer> receives;
    Chain<Early> early;
  };

  Bucket& bucket_of(const Link& link, std::uint64_t key) {
    return buckets_[(key + link.index) * 0x9e3779b97f4a7c15 >> 56];
  }
  void activate(Link& link) {
    if (!std::exchange(link.is_active, true)) active_.push_back(&link);
  }

  // sending.cpp
  bool is_lent(Bytes size, const Handling& handling) const;
  Bytes fragment_of(const Handling& handling) const;
  void post_in_chunk(Link& link, const Address& address, Offset place, Bytes size, bool is_last);
  bool push(Transfer& transfer, Bytes most);
  bool push_fragment(Transfer& transfer, Bytes length, bool goes_cold);
  bool may_go_cold(const Transfer& transfer) const;
  bool gives_up_on_chunks(const Transfer& transfer, bool can_lend);
  void announce_rest(Transfer& transfer, Envelope::Kind kind);
  bool has_room(Link& link);
  bool push_backlog(Link& link);
  void take_answer(Link& link, const Envelope& answer);

  // transport.cpp
  void dispatch(Link& link, const Envelope& envelope);
  void open(Link& link, const Envelope& envelope, Transfer& receive);
  void fetch(Link& link, const Envelope::Far& lent, Transfer& receive);

  const Arena* own_;
  bool is_monitored_;
  DetourReport report_;
  std::vector<std::unique_ptr<Link>> links_;
  std::optional<Chunks> chunks_;
  Clock::time_point out_of_chunks_since_{};
  std::vector<Link*> active_;
  std::size_t next_to_relieve_ = 0;
  Network network_;
  std::array<Bucket, 256> buckets_{};
};

}  // namespace tutti::engine
