#include "engine/track.hpp"

#include "coll_base/assertions.hpp"
#include "engine/engine.hpp"

namespace tutti::engine {

/// A transfer whose bytes are a region of the call.
struct Track::Message final : Transfer {
  Message(Track& track, Peer only_peer, bool is_send, Region bytes)
      : Transfer(track.address_, {&peer, 1}, is_send,
                 bytes.is_scattered() ? nullptr : track.operation_.buffers().address(bytes.range()),
                 bytes.size()),
        operation(&track.operation_),
        peer(std::move(only_peer)),
        region(std::move(bytes)) {}

  /// Calls visit(range, bytes before it) for the ranges of that part of the region.
  template <class Visit>
  void for_each_range(Bytes from, Bytes length, Visit visit) {
    if (!region.is_scattered()) return visit(region.range().slice(from, length), 0);
    if (from == 0 || from != cut) (cutter = Cutter(region)).take(from);
    cut = from + length;
    for (Bytes at = 0; at < length;) {
      const Range range = cutter.take_range(length - at);
      visit(range, std::exchange(at, at + range.size));
    }
  }
  void read(Bytes from, std::byte* target, Bytes length) override {
    const Stopwatch watch(copying);
    if (operation == nullptr) return;
    for_each_range(from, length,
                   [&](const Range& range, Bytes at) { operation->buffers().read(range, target + at); });
  }
  [[gnu::noinline]] void write(const std::byte* source, Bytes length) override {
    if (operation == nullptr) return;
    if (!other.empty() && !other.is_scattered() && !region.is_scattered())
      return absorb(region.range().slice(done, length), other.range().slice(done, length), source);
    const Stopwatch watch(other.empty() ? copying : nullptr);
    for_each_range(done, length, [&](const Range& range, Bytes at) {
      if (other.empty()) return operation->buffers().write(range, source + at);
      Bytes within = 0;
      for (const Region theirs = other.slice(done + at, range.size); const Range& own : theirs.ranges()) {
        absorb(range.slice(within, own.size), own, source + at + within);
        within += own.size;
      }
    });
  }
  void absorb(const Range& target, const Range& own, const std::byte* source) const {
    const Range arrived{Buffer::scratch, offset_of(source), own.size};
    operation->reduce({target, message_is_left ? arrived : own, message_is_left ? own : arrived});
  }
  std::optional<Elements> as_elements() const override {
    if (operation == nullptr || region.is_scattered() || !other.empty()) return std::nullopt;
    return operation->buffers().as_elements(region.range());
  }
  bool is_for_open_mpi() const override {
    return devices_enabled && data == nullptr && as_elements() &&
           operation->buffers().is_on_device(region.range());
  }
  void on_complete() override {
    if (operation != nullptr) operation->wake();
  }

  Operation* operation;  ///< null if the call has failed and left it behind
  Peer peer;
  Region region;
  Ticket ticket = 0;
  bool message_is_left = false;
  Message* later = nullptr;
  Cutter cutter;
  Bytes cut = 0;  ///< how far it has got
  Region other;   ///< of an Absorb
  List<Peer> several;
};

Track::~Track() {
  // If the call has failed, the transport still refers to its messages, and Open MPI to its scratch space.
  for (Message* message : {sends_.first, receives_.first}) {
    for (; message != nullptr; message = message->later) {
      message->operation = nullptr;
      message->copying = nullptr;
      if (!message->sends) message->data = nullptr;
    }
  }
  if (sends_.first == nullptr && receives_.first == nullptr) return;
  for (Loan& loan : scratch_) loan.leak();
}

void Track::begin(const Address& address, std::uint64_t segment) {
  address_ = address;
  segment_ = segment;
  has_ended_ = false;
}

/// Leaves it ready for another segment or call, and holding no memory.
inline void Track::end_segment() {
  phase_ = 0;
  sends_.started = receives_.started = 0;
  restart();
  if (scratch_.capacity() + kept_.capacity() != 0) {
    kept_ = List<Region>();
    scratch_ = List<Loan>();
    scratch_passed_ = 0;
  }
}

Offset Track::add_scratch(Bytes size) {
  if (state_ == State::passing_over) return offset_of(scratch_[scratch_passed_++].data());
  if (scratch_.empty()) scratch_.reserve(16);
  return offset_of(scratch_.emplace_back(size).data());
}

template <class Kind>
[[gnu::flatten]] void Track::submit(Kind&& step) {
  if (state_ == State::running) return perform(step);
  if (state_ == State::waiting) defer(std::forward<Kind>(step));
}

[[gnu::flatten]] void Track::add(Wait step) {
  if (state_ == State::passing_over) {
    state_ = State::running;
    scratch_.resize(scratch_passed_);
  } else if (state_ == State::waiting || (state_ == State::running && !has_ended(step))) {
    if (state_ == State::running) state_ = State::waiting;
    if (state_ == State::waiting) defer(step);
  }
}

[[gnu::noinline]] void Track::defer(Step step) {
  if (deferred_.capacity() == 0) deferred_.reserve(8);
  deferred_.push_back(std::move(step));
}

void Track::perform(const Copy& step) { operation_.copy(step); }

void Track::perform(const Reduce& step) { operation_.reduce(step); }

inline Track::Message& Track::add_message(Direction& direction, int rank, Region region) {
  audit([&] {
    return rank >= 0 && rank < operation_.communicator().size() &&
           rank != operation_.communicator().site().rank;
  });
  auto* const message = new Message(*this, operation_.communicator().membership().peer(rank),
                                    &direction == &sends_, std::move(region));
  message->ticket = ++direction.started;
  message->unit = operation_.call().unit;
  message->copying = operation_.time_for(&WorkTimes::copying);
  (direction.first == nullptr ? direction.first : direction.last->later) = message;
  return *(direction.last = message);
}

inline void Track::send_to(std::span<const Transfer::Peer> peers, Region& source, const Handling& how) {
  for (const Transfer::Peer& peer : peers) operation_.count(peer.rank, source.size());
  const std::byte* const data =
      source.is_scattered() ? nullptr : operation_.buffers().address(source.range());
  if (data != nullptr || source.empty()) {
    const Stopwatch watch(operation_.time_for(&WorkTimes::copying));
    if (operation_.engine().transport().send_at_once(peers, address_, data, source.size(), how)) {
      ++sends_.started;
      return;
    }
  }
  post_send(peers, source, how);
}

[[gnu::noinline]] void Track::post_send(std::span<const Transfer::Peer> peers, Region& source,
                                        const Handling& how) {
  Message& message = add_message(sends_, peers.front().rank, std::move(source));
  if (peers.size() > 1) {
    message.several.assign_range(peers);
    message.peers = message.several;
  }
  message.handling = how;
  message.is_synchronous = operation_.schedule().is_checkpoint(segment_);
  operation_.engine().transport().send(message);
}

inline void Track::perform(Send& step) {
  const Transfer::Peer peer = operation_.communicator().membership().peer(step.rank);
  send_to({&peer, 1}, step.source, step.handling);
}

[[gnu::noinline, gnu::flatten]] void Track::perform(Share& step) {
  List<Transfer::Peer> peers;
  peers.reserve(step.ranks.size());
  for (const int rank : step.ranks) peers.push_back(operation_.communicator().membership().peer(rank));
  send_to(peers, step.source, step.handling);
}

/// Gives the bytes of the link's next message to `use`, if that takes no transfer.
template <class Use>
bool Track::take_at_once(Link& link, Bytes size, bool may_wait, Use use) {
  // Waiting here would hold up the messages that are in flight.
  may_wait = may_wait && sends_.first == nullptr && receives_.first == nullptr &&
             !operation_.engine().transport().waits_for_open_mpi();
  const std::byte* const bytes =
      Transport::peek_at_once(link, address_, size, may_wait ? operation_.patience() : Patience{});
  if (bytes == nullptr) return false;
  use(Range{Buffer::scratch, offset_of(bytes), size});
  link.take();
  ++receives_.started;
  return true;
}

// It does not look at the link yet: a cache miss here would hold up the sends that follow.
inline void Track::perform(Receive& step) {
  post_held_receive(handling.is_for_shared_memory);  // such an algorithm has made its sends
  Link* const link = operation_.communicator().membership().peer(step.rank).link;
  if (link == nullptr || step.target.is_scattered()) return post_receive(step.rank, step.target, nullptr);
  held_ = {step.rank, link};
  held_target_ = step.target.range();
}

inline void Track::post_held_receive(bool may_wait) {
  if (held_.link == nullptr) return;
  const auto copy = [&](const Range& arrived) {
    if (arrived.size != 0) operation_.copy({held_target_, arrived});
  };
  if (take_at_once(*std::exchange(held_.link, nullptr), held_target_.size, may_wait, copy)) return;
  Region target(held_target_);
  post_receive(held_.rank, target, nullptr);
}

inline void Track::perform(Absorb& step) {
  const auto reduce = [&](const Range& arrived) {
    const Range& own = step.other.range();
    operation_.reduce(
        {step.target.range(), step.message_is_left ? arrived : own, step.message_is_left ? own : arrived});
  };
  post_held_receive(false);
  Link* const link = operation_.communicator().membership().peer(step.rank).link;
  if (link == nullptr || step.target.is_scattered() || step.other.is_scattered() ||
      !take_at_once(*link, step.target.size(), true, reduce)) {
    post_receive(step.rank, step.target, &step);
  }
}

inline bool Track::has_ended(const Wait& step) {
  post_held_receive(step.receives > receives_.started);
  return (receives_.first == nullptr || complete(receives_, step.receives)) &&
         (sends_.first == nullptr || complete(sends_, step.sends));
}

[[gnu::noinline, gnu::flatten]] void Track::post_receive(int rank, Region& target, Absorb* absorb) {
  Message& message = add_message(receives_, rank, std::move(target));
  if (absorb != nullptr) {
    message.data = nullptr;
    message.other = std::move(absorb->other);
    message.message_is_left = absorb->message_is_left;
  }
  operation_.engine().transport().receive(message);
}

[[gnu::noinline, gnu::flatten]] bool Track::complete(Direction& direction, Ticket ticket) {
  while (direction.first != nullptr && direction.first->ticket <= ticket) {
    Message& message = *direction.first;
    while (message.pending != 0) {
      if (message.peer.link == nullptr || !operation_.engine().transport().poll(*message.peer.link))
        return false;
    }
    direction.first = message.later;
    const std::unique_ptr<Message> ended(&message);
    if (message.error != MPI_SUCCESS) [[unlikely]]
      operation_.note(Fault{message.error, message.peer.rank, message.stranger});
    if (!message.sends && message.done < message.size && receives_.started == 1 && sends_.started == 0 &&
        operation_.shrink(message.done, message.size)) [[unlikely]] {
      state_ = State::dropping;
    }
  }
  return true;
}

/// Runs the steps that were kept. False if one of them must still wait.
[[gnu::noinline, gnu::flatten]] bool Track::resume() {
  for (; next_deferred_ < deferred_.size() && state_ == State::waiting; ++next_deferred_) {
    const auto run = [this]<class Kind>(Kind& step) {
      if constexpr (std::is_same_v<Kind, Wait>) {
        return has_ended(step);
      } else {
        perform(step);
        return true;
      }
    };
    if (!std::visit(run, deferred_[next_deferred_])) return false;
  }
  deferred_ = List<Step>();
  next_deferred_ = 0;
  if (state_ == State::waiting) state_ = State::running;
  return true;
}

bool Track::advance() {
  const Schedule& schedule = operation_.schedule();
  if (has_ended_) return true;
  if (state_ == State::waiting && !resume()) return false;
  while (true) {
    if (state_ == State::dropping) [[unlikely]] {
      state_ = State::passing_over;
      phase_ = 0;
      restart();
    } else if (phase_ == schedule.phases()) {
      end_segment();
      if ((segment_ += schedule.window()) >= schedule.segments()) return has_ended_ = true;
    }
    schedule.write(*this, segment_, phase_++, kept_);
    if (state_ == State::waiting) return false;
  }
}

void Track::list_awaited(std::vector<Awaited>& ranks) const {
  for (const Message* message : {receives_.first, sends_.first}) {
    for (; message != nullptr; message = message->later) {
      if (message->pending != 0 && message->peers.size() == 1)
        ranks.push_back({message->peer.rank, !message->sends});
    }
  }
}

Region Track::write_labels(int /*to*/, std::span<const Label> labels) {
  Region head = scratch(size_of_labels(labels.size()));
  std::byte* const bytes = operation_.buffers().address(head.range());
  *reinterpret_cast<std::uint32_t*>(bytes) = static_cast<std::uint32_t>(labels.size());
  std::ranges::copy(labels, reinterpret_cast<Label*>(bytes + size_of_labels(0)));
  return head;
}

std::span<const Label> Track::read_labels(int /*from*/, const Region& bundle) {
  const std::byte* const bytes = operation_.buffers().address(bundle.ranges().front());
  const std::uint32_t count = *reinterpret_cast<const std::uint32_t*>(bytes);
  const std::span labels(reinterpret_cast<const Label*>(bytes + size_of_labels(0)), count);
  // Ranks that are in different collectives may send anything.
  const auto ranks = static_cast<std::uint32_t>(operation_.communicator().size());
  if (size_of_labels(count) > bundle.size() || std::ranges::any_of(labels, [ranks](const Label& label) {
        return label.from >= ranks || label.to >= ranks;
      })) {
    throw MpiError{MPI_ERR_TRUNCATE};
  }
  return labels;
}

void Track::note_truncation() { operation_.note(Fault{MPI_ERR_TRUNCATE}); }

void Track::note(const Substitution& substitution) { operation_.note(substitution); }

}  // namespace tutti::engine
