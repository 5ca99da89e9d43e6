// The sending side of the transport.
//
// A send never depends for long on room in the chunks, since the rank that holds them may be waiting for that
// very message. When patience runs out, the rest is lent, or else goes through Open MPI.
#include <limits>
#include <ranges>

#include "coll_base/assertions.hpp"
#include "engine/processor.hpp"
#include "engine/transport.hpp"

namespace tutti::engine {
namespace {

using enum Envelope::Kind;

constexpr Bytes most_inside = sizeof(Envelope::payload);
/// How much of a long message goes before the plan's next step, so that its receiver can start.
constexpr Bytes first_burst = Bytes{128} << 10;
/// Longer than a reader that keeps pace takes to free some room, also on a shared core.
constexpr std::chrono::milliseconds patience{1};

/// `since` is when the waiting began, or zero if it begins now.
bool has_waited_long(Clock::time_point& since) {
  const Clock::time_point now = Clock::now();
  if (since == Clock::time_point()) since = now;
  return now - since > patience;
}

auto links_of(const Transfer& transfer) {
  return transfer.peers | std::views::transform(&Transfer::Peer::link) |
         std::views::filter([](const Link* link) { return link != nullptr; });
}

bool can_be_lent(const Transfer& transfer) {
  return transfer.data != nullptr && !transfer.handling.is_buffered &&
         std::ranges::all_of(links_of(transfer), &Link::lends);
}

/// Whether some receiver has yet to look at the send's latest fragment.
bool has_unread_fragment(const Transfer& transfer) {
  return transfer.done != 0 && !std::ranges::all_of(links_of(transfer), &Link::has_peer_caught_up);
}

Envelope& begin_envelope(Link& link, const Address& address, Envelope::Kind kind, bool is_last) {
  Envelope& envelope = link.next_envelope();
  envelope.key = address.key;
  envelope.signature = address.signature;
  envelope.kind = kind;
  envelope.is_last = is_last;
  return envelope;
}

void post_inside(Link& link, const Address& address, const std::byte* data, Bytes size, bool is_last) {
  Envelope& envelope = begin_envelope(link, address, inside, is_last);
  envelope.size_inside = static_cast<std::uint8_t>(size);
  if (size != 0) std::memcpy(envelope.payload.data(), data, size);
  link.post();
}

}  // namespace

bool Transport::is_lent(Bytes size, const Handling& handling) const {
  const Bytes least = handling.is_for_shared_memory ? handling.single_copy : least_single_copy;
  return size >= least && least != 0 && !handling.is_buffered;
}

Bytes Transport::fragment_of(const Handling& handling) const {
  return handling.fragment == 0 ? chunks_->size() : std::min(handling.fragment, chunks_->size());
}

void Transport::post_in_chunk(Link& link, const Address& address, Offset place, Bytes size, bool is_last) {
  begin_envelope(link, address, in_chunk, is_last).far = {size, place, 0};
  link.post();
  chunks_->note_reader(link);
  out_of_chunks_since_ = {};
}

bool Transport::send_at_once(std::span<const Transfer::Peer> peers, const Address& address,
                             const std::byte* data, Bytes size, const Handling& handling) {
  for (const Transfer::Peer& peer : peers) {
    if (peer.link == nullptr || !peer.link->backlog.empty() || !peer.link->has_room()) return false;
  }
  if (is_monitored_ && !handling.is_for_shared_memory) return false;
  if (size <= most_inside) {
    for (const Transfer::Peer& peer : peers) post_inside(*peer.link, address, data, size, true);
    return true;
  }
  const Offset place = size <= fragment_of(handling) && !is_lent(size, handling) ? chunks_->take(size) : 0;
  if (place == 0) return false;
  copy_to_shared(own_->data() + place, data, size);
  for (const Transfer::Peer& peer : peers) post_in_chunk(*peer.link, address, place, size, true);
  claim_early(own_->data() + chunks_->next(), size);
  return true;
}

[[gnu::noinline]] void Transport::send(Transfer& transfer) {
  for (const Transfer::Peer& peer : transfer.peers) {
    const int rank = peer.rank;
    Link* const link = peer.link;
    if (link == nullptr) network_.send(transfer, rank, transfer.address.tag(), 0);
  }
  auto links = links_of(transfer);
  const bool is_next = std::ranges::all_of(links, [](const Link* link) { return link->backlog.empty(); });
  const Bytes burst = transfer.handling.is_buffered || !is_attended ? transfer.size : first_burst;
  if (links.empty() || (is_next && push(transfer, burst))) return settle(transfer);
  if (transfer.handling.is_buffered) spill(transfer);
  // It must be in all the backlogs or in none.
  for (Link* link : links) link->backlog.reserve(std::bit_ceil(link->backlog.size() + 1));
  for (Link* link : links) {
    link->backlog.push_back(&transfer);
    activate(*link);
  }
}

bool Transport::has_room(Link& link) {
  const bool has_room = link.has_room();
  if (!has_room) {
    if (has_waited_long(link.full_since)) link.say_stuck(true);
  } else if (std::exchange(link.full_since, {}) != Clock::time_point()) {
    link.say_stuck(false);
  }
  return has_room;
}

/// Posts about `most` more bytes at most, and says whether that was the end of the message.
[[gnu::noinline]] bool Transport::push(Transfer& transfer, Bytes most) {
  auto links = links_of(transfer);
  const Handling& handling = transfer.handling;
  const Bytes fragment = std::max(fragment_of(handling) / transfer.unit, Bytes{1}) * transfer.unit;
  for (const Bytes end = transfer.done + most;;) {
    if (!std::ranges::all_of(links, [this](Link* link) { return has_room(*link); })) return false;
    const Bytes length = std::min(transfer.size - transfer.done, fragment);
    if ((is_monitored_ && !handling.is_for_shared_memory) || length > chunks_->size()) break;
    if (transfer.done == 0 && !handling.is_buffered && transfer.is_for_open_mpi()) break;
    if (transfer.done == 0 && is_lent(transfer.size, handling) && can_be_lent(transfer))
      return announce_rest(transfer, lent), true;
    if (!push_fragment(transfer, length, false) &&
        !(may_go_cold(transfer) && push_fragment(transfer, length, true))) {
      // A shorter message would run ahead through Open MPI, and a lent one does not.
      const bool can_lend = transfer.size > chunks_->size() && can_be_lent(transfer);
      if (!gives_up_on_chunks(transfer, can_lend)) return false;
      if (can_lend) return announce_rest(transfer, lent), true;
      report_("on-node pieces", "coll_tutti_shared_memory is used up");
      break;
    }
    if (transfer.done == transfer.size || transfer.done >= end) return transfer.done == transfer.size;
  }
  announce_rest(transfer, by_open_mpi);
  return true;
}

/// Late ranks may hold all the warm chunks, but every send can have one more. The segments of a call that is
/// left alone go as far ahead as there is room.
bool Transport::may_go_cold(const Transfer& transfer) const {
  return !has_unread_fragment(transfer) || (!is_attended && transfer.size <= 4 * chunks_->size());
}

bool Transport::gives_up_on_chunks(const Transfer& transfer, bool can_lend) {
  if (can_lend && !is_attended) return true;
  // Its one receiver is late, and makes room by itself when it comes.
  if (transfer.peers.size() == 1 && transfer.size > chunks_->size() && has_unread_fragment(transfer))
    return false;
  return has_waited_long(out_of_chunks_since_);
}

/// False while there is no room in the chunks.
bool Transport::push_fragment(Transfer& transfer, Bytes length, bool goes_cold) {
  const Offset place = length <= most_inside ? 0 : chunks_->take(length, goes_cold);
  if (place == 0 && length > most_inside) return false;
  std::array<std::byte, most_inside> tiny;  // NOLINT(cppcoreguidelines-pro-type-member-init): filled below
  std::byte* const target = place == 0 ? tiny.data() : own_->data() + place;
  if (transfer.data != nullptr) {
    const Stopwatch watch(transfer.copying);
    copy_to_shared(target, transfer.data + transfer.done, length);
  } else if (length != 0) {
    transfer.read(transfer.done, target, length);
  }
  transfer.done += length;
  const bool is_last = transfer.done == transfer.size;
  for (Link* link : links_of(transfer)) {
    place == 0 ? post_inside(*link, transfer.address, target, length, is_last)
               : post_in_chunk(*link, transfer.address, place, length, is_last);
  }
  return true;
}

void Transport::announce_rest(Transfer& transfer, Envelope::Kind kind) {
  for (const Transfer::Peer& peer : transfer.peers) {
    const int rank = peer.rank;
    Link* const link = peer.link;
    if (link == nullptr) continue;
    if (kind == lent) {
      ++transfer.pending;
      ++link->awaited;
      activate(*link);
    } else {
      network_.send(transfer, rank, transfer.address.tag(), transfer.done);
    }
    begin_envelope(*link, transfer.address, kind, true).far = {
        transfer.size - (kind == lent ? 0 : transfer.done), offset_of(transfer.data),
        std::bit_cast<std::uint64_t>(&transfer)};
    link->post();
  }
}

[[gnu::noinline]] void Transport::take_answer(Link& link, const Envelope& answer) {
  Transfer& transfer = *std::bit_cast<Transfer*>(answer.far.loan);
  ensure(link.awaited != 0 && transfer.pending != 0);
  --link.awaited;
  if (answer.kind == refused) {
    link.lends = false;
    const int rank = std::ranges::find(transfer.peers, &link, &Transfer::Peer::link)->rank;
    network_.send(transfer, rank, transfer.address.tag() - 1, answer.far.size);
  }
  settle(transfer);
}

[[gnu::noinline]] bool Transport::push_backlog(Link& link) {
  const std::uint64_t before = link.posted();
  for (; !link.answers.empty() && has_room(link); link.answers.erase(link.answers.begin())) {
    begin_envelope(link, {}, link.answers.front().first, true).far = link.answers.front().second;
    link.post();
  }
  while (!link.backlog.empty()) {
    // A send to several ranks waits until it is the first in all their backlogs.
    Transfer& transfer = *link.backlog[link.backlog_start];
    auto links = links_of(transfer);
    const auto has_it_first = [&](const Link* other) {
      return other->backlog[other->backlog_start] == &transfer;
    };
    if (!std::ranges::all_of(links, has_it_first)) break;
    try {
      if (!push(transfer, 0)) break;
    } catch (const std::bad_alloc&) {
      transfer.error = MPI_ERR_NO_MEM;
    }
    for (Link* served : links) {
      if (2 * ++served->backlog_start < served->backlog.size()) continue;
      served->backlog.erase(
          served->backlog.begin(),
          served->backlog.begin() + static_cast<std::ptrdiff_t>(std::exchange(served->backlog_start, 0)));
    }
    settle(transfer);
  }
  return link.posted() != before;
}

}  // namespace tutti::engine
