// What plans are made of. A rank's steps run in order, and only messages stay in flight. Messages between two
// ranks match in order.
#pragma once

#include <cstdint>
#include <string_view>
#include <variant>

#include "coll_base/region.hpp"

namespace tutti {

struct Copy {
  Range target;
  Range source;
};

/// target = left (op) right. The target is one of them or overlaps neither.
struct Reduce {
  Range target;
  Range left;
  Range right;
};

/// How a message travels. Its receiver need not know.
struct Handling {
  /// The algorithm is one for shared memory, and `single_copy` is its parameter. Otherwise the engine
  /// chooses.
  bool is_for_shared_memory = false;
  /// The source may be overwritten as soon as the step has run.
  bool is_buffered = false;
  Bytes fragment = 0;     ///< the most in one fragment or piece; 0 is no limit
  Bytes single_copy = 0;  ///< from this size, the receiver reads the sender's memory; 0 is never
  bool is_eager = false;  ///< the parameter of that name
  [[no_unique_address]] Fieldwise fieldwise{};

  /// Whether to cut it into pieces that each leave without a handshake. A handshake matters little to a long
  /// message, unless its answer has to queue behind other data, and each piece costs its receiver a copy.
  constexpr bool goes_in_pieces(Bytes size, Bytes eager_limit) const {
    return is_eager || size <= 3 * eager_limit;
  }
};

/// Starts a message.
struct Send {
  int rank;
  Region source;
  Handling handling;
};

/// Starts the same message to several ranks, and counts as one send. Those on the node read one copy.
struct Share {
  List<int> ranks;
  Region source;
  Handling handling;
};

/// Starts to receive. The message may be shorter than the target, whose rest is then left as it is.
struct Receive {
  int rank;
  Region target;
};

/// A receive that reduces the message with `other` where it lies, which saves a copy. The target is `other`
/// or does not overlap it.
struct Absorb {
  int rank;
  Region target;
  Region other;
  bool message_is_left;
};

/// Until so many of the plan's first sends and receives are complete.
struct Wait {
  std::uint32_t sends;
  std::uint32_t receives;
};

using Step = std::variant<Copy, Reduce, Send, Share, Receive, Absorb, Wait>;

/// Says whose block comes next in a bundle, for ranks that forward blocks whose sizes they cannot know.
struct Label {
  std::uint32_t from;
  std::uint32_t to;
  std::uint32_t bytes;
};

/// In a bundle, a count and the labels come before the blocks.
constexpr Bytes size_of_labels(std::size_t count) { return sizeof(std::uint32_t) + count * sizeof(Label); }

/// An algorithm has turned to another, which suits the call better.
struct Substitution {
  std::string_view algorithm;
  std::string_view reason;

  bool operator==(const Substitution&) const = default;
};

}  // namespace tutti
