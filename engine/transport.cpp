// Links, polling and the receiving side. The sending side is in sending.cpp.
#include "engine/transport.hpp"

#include <sched.h>

#include <system_error>

#include "coll_base/assertions.hpp"
#include "engine/processor.hpp"

namespace tutti::engine {
namespace {

const std::byte* payload_in_chunk(Link& link, const Envelope& envelope) {
  link.expected_place = envelope.far.place + static_cast<Offset>(round_up(envelope.far.size, line_pair));
  return link.arena->data() + envelope.far.place;
}

/// An envelope of another call ends a receive too.
bool ends(const Envelope& envelope, const Transfer& receive) {
  return envelope.is_last || envelope.signature != receive.address.signature;
}

void fetch_payload_early(const Link& link, Bytes size) {
  if (size > sizeof(Envelope::payload) && size <= most_fetched_early)
    fetch_early(link.arena->data() + link.expected_place, size);
}

}  // namespace

Transport::Transport(const Arena* own, std::size_t own_index, std::size_t processes, const Attach& attach,
                     bool is_monitored, DetourReport report)
    : own_(own),
      is_monitored_(is_monitored),
      report_(std::move(report)),
      links_(processes),
      network_(is_monitored) {
  if (own == nullptr) return;
  ensure(processes <= own->header().peers);
  for (std::size_t index = 0; index < processes; ++index) {
    if (std::shared_ptr<Arena> peer = index == own_index ? nullptr : attach(index))
      links_[index] = std::make_unique<Link>(*own, own_index, std::move(peer), index);
    own->port(index)->state.store(links_[index] ? Port::State::attached : Port::State::unattached,
                                  std::memory_order_release);
  }
  chunks_.emplace(*own, links_);
  active_.reserve(links_.size());
}

Transport::~Transport() {
  for (Bucket& bucket : buckets_) {
    while (const Early* early = bucket.early.pop()) delete early;
  }
}

bool Transport::has_heard_from(std::size_t index) const {
  return !links_[index] || links_[index]->peer_state() != Port::State::undecided;
}

Link* Transport::link_to(std::size_t index) const {
  ensure(has_heard_from(index));
  return links_[index] && links_[index]->peer_state() == Port::State::attached ? links_[index].get()
                                                                               : nullptr;
}

const std::byte* Transport::peek_at_once(Link& link, const Address& address, Bytes size, Patience patience) {
  if (link.awaited != 0 || link.set_aside != 0) return nullptr;
  const Envelope* envelope = nullptr;
  while ((envelope = link.peek()) == nullptr) {
    if (patience.looks-- == 0) return nullptr;
    if (patience.yields) {
      sched_yield();
    } else {
      fetch_payload_early(link, size);
      relax();
    }
  }
  if (envelope->key != address.key || envelope->signature != address.signature || !envelope->is_last)
    return nullptr;
  if (envelope->kind == Envelope::Kind::inside)
    return envelope->size_inside == size ? envelope->payload.data() : nullptr;
  return envelope->kind == Envelope::Kind::in_chunk && envelope->far.size == size
             ? payload_in_chunk(link, *envelope)
             : nullptr;
}

void Transport::receive(Transfer& transfer) {
  Link* const link = transfer.peers[0].link;
  const std::uint64_t key = transfer.address.key;
  if (link == nullptr) {
    network_.receive(transfer, transfer.address.tag());
    return settle(transfer);
  }
  Bucket& bucket = bucket_of(*link, key);
  while (link->set_aside != 0) {
    const std::unique_ptr<Early> early(bucket.early.find(
        [&](const Early& other) { return other.link == link && other.envelope.key == key; }, true));
    if (!early) break;
    --link->set_aside;
    open(*link, early->envelope, transfer);
    if (early->envelope.kind == Envelope::Kind::in_chunk) link->release(early->number);
    if (ends(early->envelope, transfer)) return;
  }
  bucket.receives.push(transfer);
  ++link->awaited;
  link->expected_size = transfer.size;
  activate(*link);
}

void Transport::dispatch(Link& link, const Envelope& envelope) {
  using enum Envelope::Kind;
  Bucket& bucket = bucket_of(link, envelope.key);
  const auto matches = [&](const Transfer& receive) {
    return receive.address.key == envelope.key && receive.peers[0].link == &link;
  };
  if (envelope.kind == fetched || envelope.kind == refused) [[unlikely]] {
    take_answer(link, envelope);
  } else if (Transfer* const receive = bucket.receives.find(matches, envelope.is_last)) {
    if (!envelope.is_last && ends(envelope, *receive)) bucket.receives.find(matches, true);
    if (ends(envelope, *receive)) --link.awaited;
    open(link, envelope, *receive);
  } else {
    if (envelope.kind == in_chunk) link.hold();
    bucket.early.push(*new Early{{}, envelope, &link, link.taken(), nullptr});
    ++link.set_aside;
  }
  link.take();
}

void Transport::open(Link& link, const Envelope& envelope, Transfer& receive) {
  const bool is_last = ends(envelope, receive);
  try {
    if (envelope.signature != receive.address.signature) [[unlikely]] {
      receive.error = MPI_ERR_NOT_SAME;
      receive.stranger = envelope.signature;
    } else if (envelope.kind == Envelope::Kind::inside) {
      deliver(receive, envelope.payload.data(), envelope.size_inside);
    } else if (envelope.kind == Envelope::Kind::in_chunk) {
      deliver(receive, payload_in_chunk(link, envelope), envelope.far.size);
    } else if (envelope.kind == Envelope::Kind::lent) {
      fetch(link, envelope.far, receive);
    } else {
      network_.receive(receive, receive.address.tag(), envelope.far.size);
    }
  } catch (const std::bad_alloc&) {
    receive.error = MPI_ERR_NO_MEM;
  }
  if (is_last) settle(receive);
}

[[gnu::noinline]] void Transport::fetch(Link& link, const Envelope::Far& lent, Transfer& receive) {
  // Bytes that must be unpacked or reduced pass through a buffer that stays in the cache.
  const Bytes batch = receive.data != nullptr ? lent.size : round_up(128 << 10, receive.unit);
  const Loan buffer = receive.data != nullptr ? Loan() : Loan(batch);
  const Bytes wanted = std::min(lent.size, receive.size);
  int failure = 0;
  while (receive.done < wanted) {
    const Bytes length = std::min(batch, wanted - receive.done);
    {
      const Stopwatch watch(receive.copying);
      failure = link.arena->read_owner(lent.place + static_cast<Offset>(receive.done),
                                       receive.data != nullptr ? receive.data + receive.done : buffer.data(),
                                       length);
    }
    if (failure != 0) break;
    if (receive.data == nullptr) receive.write(buffer.data(), length);
    receive.done += length;
  }
  link.answers.emplace_back(failure == 0 ? Envelope::Kind::fetched : Envelope::Kind::refused,
                            Envelope::Far{receive.done, 0, lent.loan});
  activate(link);
  push_backlog(link);
  if (failure != 0) {
    report_("single-copy pieces", "process_vm_readv: " + std::generic_category().message(failure));
    network_.receive(receive, receive.address.tag() - 1, lent.size - receive.done);
  } else if (wanted < lent.size) {
    receive.error = MPI_ERR_TRUNCATE;
  }
}

bool Transport::poll(Link& link) {
  bool has_moved = (!link.backlog.empty() || !link.answers.empty()) && push_backlog(link);
  // Two long messages that cross take turns, fragment by fragment.
  for (const Envelope* envelope = nullptr; link.awaited != 0 && (envelope = link.peek()) != nullptr;) {
    dispatch(link, *envelope);
    has_moved = true;
    if (!link.backlog.empty()) break;
  }
  return has_moved;
}

bool Transport::poll() {
  bool has_moved = !network_.is_idle() && network_.poll();
  for (std::size_t i = 0; i < active_.size();) {
    Link& link = *active_[i];
    has_moved = poll(link) || has_moved;
    link.is_active = link.awaited != 0 || !link.backlog.empty() || !link.answers.empty();
    if (link.is_active) {
      ++i;
    } else {
      active_[i] = active_.back();
      active_.pop_back();
    }
  }
  return has_moved;
}

[[gnu::noinline]] bool Transport::relieve_a_peer() {
  next_to_relieve_ = next_to_relieve_ + 1 < links_.size() ? next_to_relieve_ + 1 : 0;
  Link* const link = links_.empty() ? nullptr : links_[next_to_relieve_].get();
  if (link == nullptr || !link->is_peer_stuck()) return false;
  const Arena::Header& header = link->arena->header();
  const std::uint64_t before = link->taken();
  while (link->taken() - before < Bytes{header.pages} * header.envelopes_per_page && link->peek() != nullptr)
    dispatch(*link, *link->peek());
  return link->taken() != before;
}

void Transport::prefetch() const {
  for (const Link* link : active_) fetch_payload_early(*link, link->expected_size);
}

}  // namespace tutti::engine
