// Local steps and messages. The on-node steps are in strand_phases.cpp.
#include "coll_base/verify/strand.hpp"

#include <algorithm>
#include <format>
#include <functional>
#include <utility>

namespace tutti::verify {
namespace {

constexpr std::array<std::string_view, 12> action_names{"copy",       "reduce",        "send",    "receive",
                                                        "wait_sends", "wait_receives", "open",    "publish",
                                                        "await",      "pull",          "release", "reclaim"};

bool overlaps(const Step& step, Buffer buffer, Offset offset) {
  return buffer == step.target_buffer && static_cast<Bytes>(std::abs(offset - step.target)) < step.bytes;
}

}  // namespace

Strand& World::strand(int rank, int track) {
  return strands[static_cast<std::size_t>(rank) * max_window + track];
}

Strand::Strand(World& world, int rank, int track)
    : world_(&world), rank_(rank), track_(track), seat_(world.layout.seat_of(rank)) {}

void Strand::start(const Assignment& assignment) {
  assignment_ = assignment;
  next_step_ = 0;
  scratch_.clear();
  scratch_.add(0, assignment.plan->scratch_bytes, undefined, Memory::Access::writable);
  sends_ = {};
  receives_ = {};
}

void Strand::wake() {
  if (!std::exchange(is_ready_, true)) world_->ready.push_back(this);
}

bool Strand::advance() {
  for (const std::vector<Step>& steps = assignment_.plan->steps; next_step_ < steps.size(); ++next_step_) {
    if (!run(steps[next_step_])) return false;
  }
  check_nothing_in_flight();
  return !(assignment_.pieces_are_messages && published_ && published_->unread != 0);
}

std::string Strand::position() const {
  if (assignment_.plan == nullptr || next_step_ == assignment_.plan->steps.size()) return "end of the plan";
  const Step& step = assignment_.plan->steps[next_step_];
  return std::format("step {} ({} peer={} bytes={})", next_step_, action_names[index_of(step.action)],
                     step.peer, step.bytes);
}

void Strand::check_nothing_in_flight() const {
  if (sends_.complete != sends_.started.size()) throw Fault("a send is still in flight");
  if (receives_.complete != receives_.started.size()) throw Fault("a receive is still in flight");
  if (sends_.complete != assignment_.plan->sends || receives_.complete != assignment_.plan->receives) {
    throw Fault("the plan miscounts its messages");
  }
  if (loan_) throw Fault("a lent piece was not reclaimed");
  if (open_publication_ || inboxes_[0] || inboxes_[1] || (published_ && published_->phase == phase_)) {
    throw Fault("a phase was not released");
  }
}

bool Strand::run(const Step& step) {
  switch (step.action) {
    case Action::copy: {
      if (overlaps(step, step.left_buffer, step.left)) throw Fault("copies a range onto itself");
      const Range target = target_of(step);
      target.memory->write(target.offset, read(step.left_buffer, step.left, step.bytes), track_);
      break;
    }
    case Action::reduce: reduce(step); break;
    case Action::send: send(step); break;
    case Action::receive: receive(step); break;
    case Action::wait_sends: return wait(sends_, step.bytes);
    case Action::wait_receives: return wait(receives_, step.bytes);
    case Action::open: return open(step);
    case Action::publish: publish(step); break;
    case Action::await:
    case Action::pull: return take_piece(step);
    case Action::release:
      if (open_publication_) throw Fault("the phase ends with its publication still open");
      skip_to(phase_ + 1);
      break;
    case Action::reclaim: return reclaim(step);
  }
  return true;
}

Strand::Range Strand::locate(Buffer buffer, Offset offset, Bytes size) {
  switch (buffer) {
    case Buffer::input: return {&assignment_.buffers->input, offset + assignment_.shift, size};
    case Buffer::output: return {&assignment_.buffers->output, offset + assignment_.shift, size};
    case Buffer::scratch: return {&scratch_, offset, size};
    case Buffer::outbox:
      if (!open_publication_) throw Fault("the outbox is not open");
      return {&outbox_, offset, size};
    case Buffer::inbox:
    case Buffer::second_inbox: break;
  }
  const std::optional<Range>& inbox = inboxes_[buffer == Buffer::inbox ? 0 : 1];
  if (!inbox) throw Fault("the inbox shows no piece");
  if (offset < 0 || static_cast<Bytes>(offset) + size > inbox->size) throw Fault("reads outside its piece");
  return {inbox->memory, inbox->offset + offset, size};
}

Data Strand::read(Buffer buffer, Offset offset, Bytes size) {
  const Range range = locate(buffer, offset, size);
  return range.memory->read(range.offset, size, track_);
}

Strand::Range Strand::target_of(const Step& step) {
  if (step.target_buffer >= Buffer::inbox) throw Fault("writes to an inbox");
  return locate(step.target_buffer, step.target, step.bytes);
}

void Strand::reduce(const Step& step) {
  if ((overlaps(step, step.left_buffer, step.left) && step.left != step.target) ||
      (overlaps(step, step.right_buffer, step.right) && step.right != step.target)) {
    throw Fault("the target overlaps part of an operand");
  }
  const Data result = world_->terms.reduce(read(step.left_buffer, step.left, step.bytes),
                                           read(step.right_buffer, step.right, step.bytes), assignment_.unit);
  const Range target = target_of(step);
  target.memory->write(target.offset, result, track_);
}

Strand& Strand::peer_of(const Step& step) {
  if (step.peer < 0 || step.peer >= world_->layout.shape().ranks) throw Fault("there is no such rank");
  return world_->strand(step.peer, track_);
}

void Strand::send(const Step& step) {
  const Range range = locate(step.left_buffer, step.left, step.bytes);
  const auto index = static_cast<std::uint32_t>(sends_.started.size());
  sends_.started.push_back({range, range.memory->read(range.offset, range.size, track_), witnesses_});
  range.memory->pin(range.offset, range.size);
  Strand& receiver = peer_of(step);
  if (const auto partner = receiver.receives_.unmatched.take_oldest(rank_)) {
    match(*this, index, receiver, *partner);
  } else {
    sends_.unmatched.add(step.peer, index);
  }
}

void Strand::receive(const Step& step) {
  const Range range = target_of(step);
  const auto index = static_cast<std::uint32_t>(receives_.started.size());
  receives_.started.push_back({range});
  range.memory->expect(range.offset, range.size, track_);
  Strand& sender = peer_of(step);
  if (const auto partner = sender.sends_.unmatched.take_oldest(rank_)) {
    match(sender, *partner, *this, index);
  } else {
    receives_.unmatched.add(step.peer, index);
  }
}

void Strand::match(Strand& sender, std::uint32_t send, Strand& receiver, std::uint32_t receive) {
  Transfer& sent = sender.sends_.started[send];
  Transfer& received = receiver.receives_.started[receive];
  if (sender.assignment_.call != receiver.assignment_.call) {
    throw Fault(std::format("a send of rank {} meets a receive of rank {} from another call", sender.rank_,
                            receiver.rank_));
  }
  if (sent.range.size != received.range.size) {
    throw Fault(std::format("rank {} sends {} bytes, but rank {} receives {}", sender.rank_, sent.range.size,
                            receiver.rank_, received.range.size));
  }
  received.data = std::move(sent.data);
  received.witnesses = std::move(sent.witnesses);
  sent.matched = received.matched = true;
  sender.wake();
  receiver.wake();
}

bool Strand::wait(Transfers& transfers, std::size_t count) {
  if (count > transfers.started.size()) throw Fault("waits for a message that it has not started");
  for (; transfers.complete < count; ++transfers.complete) {
    const Transfer& transfer = transfers.started[transfers.complete];
    if (!transfer.matched) return false;
    const Range& range = transfer.range;
    if (&transfers == &sends_) {
      range.memory->unpin(range.offset, range.size);
    } else {
      range.memory->deliver(range.offset, transfer.data, track_);
      learn_from(transfer.witnesses);
    }
  }
  return true;
}

void Strand::learn_from(const Witnesses& others) {
  std::transform(others.begin(), others.end(), witnesses_.begin(), witnesses_.begin(), std::logical_or());
}

}  // namespace tutti::verify
