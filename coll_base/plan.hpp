// A plan is one rank's steps for one segment of a call. An algorithm hands them over one by one, anew for
// each call, so a size that was never seen costs nothing extra. The engine runs each step at once, and the
// verifier records it.
//
// Steps on empty regions vanish, on both ends of a message alike, so algorithms need no special case for
// them.
#pragma once

#include <span>

#include "coll_base/steps.hpp"

namespace tutti {

class Plan {
 public:
  /// Stands for a message and all earlier ones in the same direction.
  using Ticket = std::uint32_t;

  /// For the messages from here on.
  Handling handling;
  /// Empty messages are sent after all, so that a receiver may name room where nothing comes.
  bool sends_empty = false;

  /// It lasts to the end of the segment.
  Region scratch(Bytes size) {
    return size == 0 ? Region() : Region(Buffer::scratch, add_scratch(size), size);
  }

  /// As much as both regions hold.
  void copy(const Region& target, const Region& source) {
    if (target.is_scattered() || source.is_scattered()) [[unlikely]]
      return copy_scattered(target, source);
    const Bytes size = std::min(target.size(), source.size());
    const Copy step{target.range().slice(0, size), source.range().slice(0, size)};
    if (size != 0 && step.target != step.source) add(step);
  }

  /// target = left (op) right. User operations are quickest where the target is `right`.
  void reduce(const Region& target, const Region& left, const Region& right) {
    if (target.is_scattered() || left.is_scattered() || right.is_scattered()) [[unlikely]]
      return reduce_scattered(target, left, right);
    if (!target.empty()) add(Reduce{target.range(), left.range(), right.range()});
  }

  /// result = operand(0) (op) ... (op) operand(count - 1). Operands are asked for once, last to first.
  /// `aliased` is the one that lies in `result`, or -1.
  template <class Operand>
  void fold(const Region& result, int count, int aliased, Operand operand) {
    Region partial = operand(count - 1);
    const Region spare = aliased >= 0 && aliased < count - 2 ? scratch(result.size()) : result;
    for (int next = count - 2; next >= 0; --next) {
      const Region& target = next > aliased ? spare : result;
      reduce(target, operand(next), partial);
      partial = target;
    }
    copy(result, partial);
  }

  Ticket send(int rank, const Region& source) {
    return source.empty() && !sends_empty ? started_.sends : add_send(rank, source);
  }
  Ticket receive(int rank, const Region& target) {
    return target.empty() && !sends_empty ? started_.receives : add_receive(rank, target);
  }
  /// Empty messages, for synchronising.
  void send_signal(int rank) { add_send(rank, {}); }
  void receive_signal(int rank) { add_receive(rank, {}); }

  /// Sends the same bytes to the ranks rank_of(0) to rank_of(count - 1).
  template <class RankOf>
  void share(int count, RankOf rank_of, const Region& source) {
    if (count == 1) send(rank_of(0), source);
    if (count > 1 && !source.empty()) add_share(count, rank_of, source);
  }

  /// Waits for the rank's message. target = message (op) other, or the other way round.
  void absorb(const Region& target, int rank, const Region& other, bool message_is_left = true) {
    if (target.empty()) return;
    add(Absorb{rank, target, other, message_is_left});
    wait_receives(++started_.receives);
  }

  void wait_sends(Ticket ticket) { wait_for({ticket, 0}); }
  void wait_receives(Ticket ticket) { wait_for({0, ticket}); }
  void wait_receives() { wait_receives(started_.receives); }
  void wait() { wait_for(started_); }

  /// The head of a bundle for the rank `to`.
  virtual Region write_labels(int to, std::span<const Label> labels) = 0;
  /// Of a bundle that has come from the rank `from` in an earlier phase.
  virtual std::span<const Label> read_labels(int from, const Region& bundle) = 0;
  /// A block of a bundle is longer than its receiver's room.
  virtual void note_truncation() = 0;
  virtual void note(const Substitution& substitution) = 0;

 protected:
  ~Plan() = default;

  /// Tickets count from here.
  void restart() { started_ = awaited_ = {}; }

  /// Returns the offset.
  virtual Offset add_scratch(Bytes size) = 0;
  virtual void add(const Copy& step) = 0;
  virtual void add(const Reduce& step) = 0;
  virtual void add(Send&& step) = 0;
  virtual void add(Share&& step) = 0;
  virtual void add(Receive&& step) = 0;
  virtual void add(Absorb&& step) = 0;
  virtual void add(Wait step) = 0;

 private:
  void copy_scattered(const Region& target, const Region& source);
  void reduce_scattered(const Region& target, const Region& left, const Region& right);

  Ticket add_send(int rank, const Region& source) {
    add(Send{rank, source, handling});
    return ++started_.sends;
  }
  template <class RankOf>
  [[gnu::noinline]] void add_share(int count, RankOf rank_of, const Region& source) {
    Share step{List<int>(count), source, handling};
    for (int i = 0; i < count; ++i) step.ranks[i] = rank_of(i);
    add(std::move(step));
    ++started_.sends;
  }
  Ticket add_receive(int rank, const Region& target) {
    add(Receive{rank, target});
    return ++started_.receives;
  }
  void wait_for(Wait wanted) {
    if (wanted.sends <= awaited_.sends && wanted.receives <= awaited_.receives) return;
    awaited_ = {std::max(wanted.sends, awaited_.sends), std::max(wanted.receives, awaited_.receives)};
    add(awaited_);
  }

  Wait started_{};
  Wait awaited_{};
};

}  // namespace tutti
