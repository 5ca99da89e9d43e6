// The part of this process's arena that holds payloads. It is filled chunk by chunk, and a chunk is used
// again once all its readers have released it.
#pragma once

#include <cstring>
#include <span>
#include <vector>

#include "engine/link.hpp"

namespace tutti::engine {

class Chunks {
 public:
  /// `links` is by index on the node, and null where there is none.
  Chunks(const Arena& arena, std::span<const std::unique_ptr<Link>> links)
      : links_(links),
        first_(arena.header().first_chunk),
        size_(arena.header().chunk_size),
        next_(first_),
        end_(first_ + static_cast<Offset>(size_)),
        needed_until_(arena.header().chunks * links.size()) {
    // Short messages go round these, and a page fault would cost each as much as dozens of calls.
    const Bytes in_first_round = std::min<Bytes>(recent_.size() + 1, arena.header().chunks) * size_;
    std::memset(arena.data() + first_, 0, in_first_round);
  }

  Bytes size() const { return size_; }
  /// Where the next payload goes, if it fits the current chunk.
  Offset next() const { return next_; }

  /// The place for so many bytes, at most a chunk, or 0 while there is none.
  Offset take(Bytes bytes, bool may_go_cold = false) {
    const auto length = static_cast<Offset>(round_up(bytes, line_pair));
    const bool stays_warm = bytes > longest_short && !may_go_cold;
    if (next_ + length > end_ && !open_another(stays_warm ? warm_chunks : needed_until_.size())) return 0;
    return std::exchange(next_, next_ + length);
  }
  /// The envelope that was just posted on the link refers to the place that was just taken.
  void note_reader(const Link& link) {
    needed_until_[recent_[0] * links_.size() + link.index] = link.posted();
  }

 private:
  /// Open MPI sends no longer messages without waiting for their receiver, so only these need to run far
  /// ahead.
  static constexpr Bytes longest_short = 4 << 10;
  /// Longer ones keep to as many as stay in a core's cache.
  static constexpr std::size_t warm_chunks = 16;

  /// The lowest free chunk, so that few pages are in use and those stay warm.
  [[gnu::noinline]] bool open_another(std::size_t among) {
    for (std::size_t chunk = 0; chunk < among && chunk * links_.size() < needed_until_.size(); ++chunk) {
      if (std::ranges::contains(recent_, chunk) || !is_free(chunk)) continue;
      std::shift_right(recent_.begin(), recent_.end(), 1);
      recent_[0] = chunk;
      next_ = first_ + static_cast<Offset>(chunk * size_);
      end_ = next_ + static_cast<Offset>(size_);
      return true;
    }
    return false;
  }
  bool is_free(std::size_t chunk) const {
    for (std::size_t peer = 0; peer < links_.size(); ++peer) {
      const std::uint64_t needed = needed_until_[chunk * links_.size() + peer];
      if (needed != 0 && !links_[peer]->has_released(needed)) return false;
    }
    return true;
  }

  std::span<const std::unique_ptr<Link>> links_;
  Offset first_;
  Bytes size_;
  Offset next_;
  Offset end_;
  /// The current chunk and those before it. Writing lines that a reader has only just read is slow, so these
  /// are passed over.
  std::array<std::size_t, 3> recent_{};
  /// By chunk and peer: how many envelopes the peer must have released.
  std::vector<std::uint64_t> needed_until_;
};

}  // namespace tutti::engine
