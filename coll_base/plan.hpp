// A plan is one rank's program for one segment of a call. Its steps run in order; only messages stay in
// flight.
//
// Ranks on a node talk in phases. In a phase a rank may publish once (open, fill the outbox, publish) and
// read what others publish in the same phase (await). Every rank of the node ends every phase (release).
#pragma once

#include <cstdint>
#include <vector>

#include "coll_base/collective.hpp"

namespace tutti {

using Offset = std::int64_t;

enum class Buffer : std::uint8_t {
  input,  ///< never written
  output,
  scratch,
  outbox,        ///< between `open` and `publish`
  inbox,         ///< read-only, from its `await` to the next one into it or the end of the phase
  second_inbox,  ///< so that one reduction can read two peers
};
inline constexpr std::size_t buffer_count = 6;

enum class Action : std::uint8_t {
  copy,           ///< target = left
  reduce,         ///< target = left (op) right; the target is one of them or overlaps neither
  send,           ///< starts sending left to the rank `peer`; messages between two ranks match in order
  receive,        ///< starts receiving target from the rank `peer`
  wait_sends,     ///< until the plan's first `bytes` sends are complete
  wait_receives,  ///< until the plan's first `bytes` receives are complete
  open,           ///< makes room for publication `peer`; may wait for the readers of any earlier phase
  publish,        ///< hands publication `peer` to its readers
  await,    ///< waits for this rank's piece from the node's member `peer`, then shows it as target_buffer
  pull,     ///< the same for a lent piece, which is copied to target
  release,  ///< ends the phase
  reclaim,  ///< after `release`: waits until the lent pieces of publication `peer` have been pulled
};

struct Step {
  Action action;
  Buffer target_buffer{};
  Buffer left_buffer{};
  Buffer right_buffer{};
  std::int32_t peer = 0;
  Bytes bytes = 0;
  Offset target = 0;
  Offset left = 0;
  Offset right = 0;
};

/// Part of a publication. A reader gets at most one piece of each.
struct Piece {
  std::vector<int> readers;  ///< indices among the node's members
  Bytes bytes = 0;
  Offset position = 0;  ///< in the outbox: the data, or the address of a lent piece
  /// A lent piece stays where it is, and its readers copy it across address spaces.
  bool lent = false;
  Buffer source_buffer{};
  Offset source = 0;
};

struct DirectoryEntry {
  std::uint32_t position;
  std::uint32_t bytes;  ///< modulo 2^32; lets a reader notice a program whose ranks disagree on a size
};

struct Publication {
  std::vector<Piece> pieces;
  /// With several pieces, the outbox starts with a directory: one 32-bit position for each member of the
  /// node.
  Bytes bytes = 0;
  /// Bit i stands for the members i, i + 64, ...: `open` waits for all of them before it reuses this room.
  std::uint64_t reader_mask = 0;
  bool lends = false;

  bool has_directory() const { return pieces.size() > 1; }
};

struct Plan {
  std::vector<Step> steps;
  std::vector<Publication> publications;
  Bytes scratch_bytes = 0;
  std::uint32_t sends = 0;
  std::uint32_t receives = 0;
};

}  // namespace tutti
