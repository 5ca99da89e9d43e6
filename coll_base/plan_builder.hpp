// What algorithms write plans with. Steps on empty regions vanish, on both ends of a message alike, and a
// scattered region travels as one message, so algorithms need no special cases for either.
#pragma once

#include <cstdint>
#include <vector>

#include "coll_base/plan.hpp"
#include "coll_base/region.hpp"

namespace tutti {

class PlanBuilder {
 public:
  /// Stands for a message and all earlier ones in the same direction.
  using Ticket = std::uint32_t;

  Region scratch(Bytes size);
  void copy(const Region& target, const Region& source);
  /// target = left (op) right. User operations are quickest where the target is `right`.
  void reduce(const Region& target, const Region& left, const Region& right);
  /// The region itself, or a copy of it in one range.
  Range in_one_range(const Region& region);

  Ticket send(int rank, const Region& source);
  Ticket receive(int rank, const Region& target);
  /// Empty messages, for synchronising.
  void send_signal(int rank);
  void receive_signal(int rank);
  void wait_sends(Ticket ticket);
  void wait_receives(Ticket ticket);
  void wait_receives() { wait_receives(plan_.receives); }
  void wait();

  void add(const Step& step) { plan_.steps.push_back(step); }
  /// Returns its index.
  int add(Publication publication);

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

  Plan finish();

 private:
  struct Unpacking {
    Ticket ticket;
    Region target;
    Region packed;
  };

  Plan plan_;
  Ticket sends_awaited_ = 0;
  Ticket receives_awaited_ = 0;
  std::vector<Unpacking> unpackings_;
  std::size_t unpacked_ = 0;
};

}  // namespace tutti
