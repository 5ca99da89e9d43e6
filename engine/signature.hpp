// What all ranks of a call must agree on, in one word. Every message carries it or has a tag that depends on
// it, so the data of one call is not taken for another's.
#pragma once

#include <compare>
#include <cstdint>

#include "coll_base/collective.hpp"

namespace tutti::engine {

class Signature {
 public:
  Signature() = default;
  /// `operation` is tutti_host_operation_number's.
  Signature(Collective collective, Mode mode, int operation, int root)
      : word_(index_of(collective) | index_of(mode) << 5 | static_cast<std::uint64_t>(operation) << 7 |
              (static_cast<std::uint64_t>(root) & 0xffffff) << 12) {}
  /// Of an errand, which has a mode that no call of the program has.
  explicit Signature(Collective collective)
      : Signature(collective, static_cast<Mode>(all_modes.size()), 0, 0) {}

  Collective collective() const { return static_cast<Collective>(word_ & 31); }
  Mode mode() const { return static_cast<Mode>(word_ >> 5 & 3); }
  bool is_errand() const { return index_of(mode()) == all_modes.size(); }
  int operation() const { return static_cast<int>(word_ >> 7 & 31); }
  int root() const { return static_cast<int>(word_ >> 12 & 0xffffff); }

  /// Where the call stands among those of its communicator and mode. Calls that all ranks must make have the
  /// odd positions. The others, which a rank without a part may skip, share the even one in between.
  std::uint32_t position() const { return static_cast<std::uint32_t>(word_ >> position_shift); }
  Signature at(std::uint32_t position) const {
    Signature placed;
    placed.word_ = (word_ & position_mask) | std::uint64_t{position} << position_shift;
    return placed;
  }
  /// Negative if it is behind. Positions wrap round.
  std::int64_t lead_over(Signature other) const {
    return static_cast<std::int64_t>((word_ & ~position_mask) - (other.word_ & ~position_mask)) >>
           position_shift;
  }

  /// Below `count`. If that is a prime over 23, signatures that differ in one field by less get different
  /// ones.
  int variant(int count) const {
    const std::uint32_t code = ((position() * 1009 + root()) * 17 + operation()) * 23 + (word_ & 127);
    return static_cast<int>(code % static_cast<std::uint32_t>(count));
  }

  auto operator<=>(const Signature&) const = default;

 private:
  static constexpr int position_shift = 36;
  static constexpr std::uint64_t position_mask = (std::uint64_t{1} << position_shift) - 1;

  std::uint64_t word_ = 0;
};

}  // namespace tutti::engine
