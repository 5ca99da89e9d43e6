// A buffer of symbolic data. It stores runs, not bytes, so a call of any size costs the same.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "verify/terms.hpp"

namespace tutti::verify {

/// Every access throws a Fault if it leaves the buffer or races with a transfer or with another track.
class Memory {
 public:
  enum class Access : std::uint8_t { read_only, writable };

  void clear() { runs_.clear(); }
  /// Makes a range part of the buffer. The gaps between such ranges are outside it.
  void add(Offset offset, Bytes size, Term term, Access access);

  Data read(Offset offset, Bytes size, int track);
  void write(Offset offset, const Stretch& stretch, int track);
  /// The contents, whichever tracks have used them.
  Data inspect(Offset offset, Bytes size);

  /// A range that is being sent may be read, but not written. `change` is 1 at the start and -1 at the end.
  void pin(Offset offset, Bytes size, int change);
  /// A range that is being received may not be touched until `end_arrival`.
  void expect(Offset offset, Bytes size, int track);
  void end_arrival(Offset offset, Bytes size);

 private:
  struct Run {
    Offset begin;
    Offset end;
    Offset origin;
    Term term;
    int pins = 0;
    std::uint8_t touching_tracks = 0;
    bool written = false;
    bool arriving = false;
    Access access = Access::writable;
  };
  std::size_t first_ending_after(Offset offset) const;
  void split(std::size_t index, Offset at);
  std::span<Run> runs_of(Offset offset, Bytes size);
  std::span<Run> runs_to_write(Offset offset, Bytes size, int track);

  std::vector<Run> runs_;
};

}  // namespace tutti::verify
