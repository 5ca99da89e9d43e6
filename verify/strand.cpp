#include "verify/strand.hpp"

#include <algorithm>
#include <format>
#include <functional>
#include <utility>

#include "coll_base/join.hpp"

namespace tutti::verify {
namespace {

bool overlap(const Range& one, const Range& other) {
  return one.buffer == other.buffer && static_cast<Bytes>(std::abs(one.offset - other.offset)) < one.size;
}

std::string describe(const Step& step) {
  const auto message = [](std::string_view verb, const auto& rank, const Region& region) {
    return std::format("{} peer={} bytes={}", verb, rank, region.size());
  };
  return std::visit(
      Overloaded{[](const Copy& copy) { return std::format("copy bytes={}", copy.target.size); },
                 [](const Reduce& reduce) { return std::format("reduce bytes={}", reduce.target.size); },
                 [&](const Send& send) { return message("send", send.rank, send.source); },
                 [&](const Share& share) { return message("share", join(share.ranks, ","), share.source); },
                 [&](const Receive& receive) { return message("receive", receive.rank, receive.target); },
                 [&](const Absorb& absorb) { return message("absorb", absorb.rank, absorb.target); },
                 [](const Wait& wait) {
                   return std::format("wait sends={} receives={}", wait.sends, wait.receives);
                 }},
      step);
}

Data labels_of(const Recording::Head& head) { return {{head.region.size(), labels, head.origin}}; }

}  // namespace

Strand& World::strand(int rank, int track) {
  return strands[static_cast<std::size_t>(rank) * max_window + track];
}

void Strand::begin_segment(const Assignment& assignment) {
  assignment_ = assignment;
  scratch_.clear();
  scratch_bytes_ = 0;
  sends_ = {};
  receives_ = {};
}

void Strand::begin_phase(Recording recording) {
  scratch_.add(static_cast<Offset>(scratch_bytes_), recording.scratch_bytes - scratch_bytes_, undefined,
               Memory::Access::writable);
  scratch_bytes_ = recording.scratch_bytes;
  for (const Recording::Head& head : recording.written) write(head.region, labels_of(head));
  for (const Recording::Head& head : recording.read) {
    if (read(head.region) != labels_of(head)) throw Fault("reads labels that are not in the bundle");
  }
  steps_ = std::move(recording.steps);
  next_step_ = 0;
}

void Strand::wake() {
  if (!std::exchange(is_ready_, true)) world_->ready.push_back(this);
}

bool Strand::advance() {
  for (; next_step_ < steps_.size(); ++next_step_) {
    std::visit([this](const auto& step) { run(step); }, steps_[next_step_]);
    const Wait* wait = std::get_if<Wait>(&steps_[next_step_]);
    if (wait != nullptr && (sends_.complete < wait->sends || receives_.complete < wait->receives))
      return false;
  }
  if (sends_.complete != sends_.started.size()) throw Fault("a send is still in flight");
  if (receives_.complete != receives_.started.size()) throw Fault("a receive is still in flight");
  return true;
}

std::string Strand::position() const {
  if (next_step_ == steps_.size()) return "between steps";
  return std::format("step {} ({})", next_step_, describe(steps_[next_step_]));
}

Memory& Strand::memory_of(const Range& range) {
  if (range.buffer == Buffer::scratch) return scratch_;
  return range.buffer == Buffer::input ? assignment_.buffers->input : assignment_.buffers->output;
}

Data Strand::read(const Region& region) {
  Data data;
  for (const Range& range : region.ranges()) {
    for (const Stretch& stretch : memory_of(range).read(range.offset, range.size, track_))
      append(data, stretch);
  }
  return data;
}

/// The data may be shorter than the region.
void Strand::write(const Region& region, const Data& data) {
  Cutter targets(region);
  for (const Stretch& stretch : data) {
    for (Bytes done = 0; done < stretch.size;) {
      const Range to = targets.take_range(stretch.size - done);
      memory_of(to).write(to.offset, {to.size, stretch.term, stretch.origin + static_cast<Offset>(done)},
                          track_);
      done += to.size;
    }
  }
}

void Strand::pin(const Region& region, int change) {
  for (const Range& range : region.ranges()) memory_of(range).pin(range.offset, range.size, change);
}

void Strand::run(const Copy& step) {
  if (step.target.size != step.source.size) throw Fault("the ranges differ in size");
  if (overlap(step.target, step.source)) throw Fault("copies a range onto itself");
  write(Region(step.target), read(Region(step.source)));
}

void Strand::run(const Reduce& step) {
  for (const Range& operand : {step.left, step.right}) {
    if (operand.size != step.target.size) throw Fault("the ranges differ in size");
    if (overlap(step.target, operand) && operand != step.target)
      throw Fault("the target overlaps part of an operand");
  }
  write(Region(step.target),
        world_->terms.reduce(read(Region(step.left)), read(Region(step.right)), assignment_.unit));
}

// The message may come at any moment, so the other operand must be ready now, and must stay as it is.
void Strand::run(const Absorb& step) {
  if (step.other.size() != step.target.size()) throw Fault("the ranges differ in size");
  receive(step.rank, {.region = step.target,
                      .pinned = step.other == step.target ? Region() : step.other,
                      .other = read(step.other),
                      .message_is_left = step.message_is_left});
}

/// Completes as much as it can.
void Strand::run(const Wait& step) {
  for (const auto& [transfers, count] : {std::pair{&sends_, step.sends}, {&receives_, step.receives}}) {
    if (count > transfers->started.size()) throw Fault("waits for a message that it has not started");
    for (; transfers->complete < count; ++transfers->complete) {
      const Transfer& transfer = transfers->started[transfers->complete];
      if (transfer.unmatched != 0) break;
      pin(transfer.pinned, -1);
      if (transfers == &receives_) deliver(transfer);
    }
  }
}

Strand& Strand::peer(int rank) {
  if (rank < 0 || rank >= world_->layout.shape().ranks) throw Fault("there is no such rank");
  if (rank == rank_) throw Fault("names itself as its peer");
  return world_->strand(rank, track_);
}

void Strand::send(std::span<const int> ranks, const Region& source, const Handling& handling) {
  const auto index = static_cast<std::uint32_t>(sends_.started.size());
  sends_.started.push_back(
      {source, ranks.size(), handling.is_buffered ? Region() : source, read(source), witnesses_});
  pin(sends_.started.back().pinned, 1);
  for (const int rank : ranks) {
    if (const auto partner = peer(rank).receives_.unmatched.take_oldest(rank_)) {
      match(*this, index, peer(rank), *partner);
    } else {
      sends_.unmatched.add(rank, index);
    }
  }
}

void Strand::receive(int rank, Transfer transfer) {
  pin(transfer.pinned, 1);
  for (const Range& range : transfer.region.ranges())
    memory_of(range).expect(range.offset, range.size, track_);
  const auto index = static_cast<std::uint32_t>(receives_.started.size());
  receives_.started.push_back(std::move(transfer));
  if (const auto partner = peer(rank).sends_.unmatched.take_oldest(rank_)) {
    match(peer(rank), *partner, *this, index);
  } else {
    receives_.unmatched.add(rank, index);
  }
}

void Strand::match(Strand& sender, std::uint32_t send, Strand& receiver, std::uint32_t receive) {
  Transfer& sent = sender.sends_.started[send];
  Transfer& received = receiver.receives_.started[receive];
  if (sender.assignment_.call != receiver.assignment_.call) {
    throw Fault(std::format("a send of rank {} meets a receive of rank {} from another call", sender.rank_,
                            receiver.rank_));
  }
  const Bytes size = sent.region.size();
  const Bytes room = received.region.size();
  if (size > room || (size < room && (received.other || !receiver.assignment_.allows_short_messages))) {
    throw Fault(std::format("rank {} sends {} bytes, but rank {} receives {}", sender.rank_, size,
                            receiver.rank_, room));
  }
  received.data = sent.data;
  received.witnesses = sent.witnesses;
  --sent.unmatched;
  --received.unmatched;
  sender.wake();
  receiver.wake();
}

void Strand::deliver(const Transfer& received) {
  for (const Range& range : received.region.ranges()) memory_of(range).end_arrival(range.offset, range.size);
  if (received.other) {
    const Data& left = received.message_is_left ? received.data : *received.other;
    const Data& right = received.message_is_left ? *received.other : received.data;
    write(received.region, world_->terms.reduce(left, right, assignment_.unit));
  } else {
    write(received.region, received.data);
  }
  std::ranges::transform(received.witnesses, witnesses_, witnesses_.begin(), std::logical_or());
}

}  // namespace tutti::verify
