// Packed bytes of a call's buffers, and their division into one block for each rank.
#pragma once

#include <algorithm>
#include <span>
#include <utility>

#include "coll_base/collective.hpp"
#include "coll_base/fieldwise.hpp"
#include "coll_base/recycler.hpp"

namespace tutti {

using Offset = std::int64_t;

/// The input is never written.
enum class Buffer : std::uint8_t { input, output, scratch };

struct Range {
  Buffer buffer{};
  Offset offset = 0;
  Bytes size = 0;
  [[no_unique_address]] Fieldwise fieldwise{};

  Range slice(Bytes from, Bytes length) const { return {buffer, offset + static_cast<Offset>(from), length}; }
  bool operator==(const Range&) const = default;
};

/// A sequence of bytes that may lie in several ranges. Nearly all have one, and those cost no more than it.
class Region {
 public:
  constexpr Region() {}  // NOLINT(modernize-use-equals-default): that would clear a Task twice
  Region(Buffer buffer, Offset offset, Bytes size) : whole_{buffer, offset, size} {}
  explicit Region(const Range& range) : whole_(range) {}
  Region(const Region& other)
      : whole_(other.whole_), parts_(other.is_scattered() ? other.clone() : nullptr) {}
  Region(Region&& other) noexcept : whole_(other.whole_), parts_(std::exchange(other.parts_, nullptr)) {}
  Region& operator=(Region other) noexcept {
    whole_ = other.whole_;
    std::swap(parts_, other.parts_);
    return *this;
  }
  ~Region() {
    if (is_scattered()) [[unlikely]]
      drop(parts_);
  }

  void append(const Range& range);
  void append(const Region& other);
  Bytes size() const { return whole_.size; }
  bool empty() const { return size() == 0; }
  bool is_scattered() const { return parts_ != nullptr; }
  /// Of a region that is not scattered.
  const Range& range() const { return whole_; }
  std::span<const Range> ranges() const {
    return is_scattered() ? std::span<const Range>(*parts_) : std::span(&whole_, empty() ? 0 : 1);
  }
  /// Cut short at the region's end.
  Region slice(Bytes from, Bytes length) const {
    if (is_scattered()) [[unlikely]]
      return slice_parts(from, length);
    return Region(whole_.slice(from, std::min(length, size() - std::min(from, size()))));
  }
  bool operator==(const Region& other) const {
    if (is_scattered() && other.is_scattered()) return *parts_ == *other.parts_;
    return parts_ == other.parts_ && (whole_ == other.whole_ || (empty() && other.empty()));
  }

 private:
  List<Range>* clone() const;
  static void drop(List<Range>* parts);
  Region slice_parts(Bytes from, Bytes length) const;

  Range whole_;  ///< only its size counts if there are parts
  List<Range>* parts_ = nullptr;
};

/// Hands out a region piece by piece.
class Cutter {
 public:
  Cutter() = default;
  explicit Cutter(const Region& region) : ranges_(region.ranges()) {}
  Region take(Bytes size);
  /// The next range, or its first `most` bytes.
  Range take_range(Bytes most);

 private:
  std::span<const Range> ranges_;
  Bytes used_ = 0;  ///< of the first range
};

/// The remainder that is never negative.
constexpr int wrap(std::int64_t value, int size) {
  if (static_cast<std::uint64_t>(value) < static_cast<std::uint64_t>(size)) return static_cast<int>(value);
  if (value < 0) value += size;
  if (value >= size) value -= size;
  return static_cast<int>(value >= 0 && value < size ? value : (value % size + size) % size);
}

template <class Integer>
constexpr Integer divide_up(Integer value, Integer divisor) {
  return value == 0 ? 0 : (value - 1) / divisor + 1;
}

constexpr Bytes round_up(Bytes size, Bytes multiple) { return (size + multiple - 1) / multiple * multiple; }

/// Where one rank's block lies in a user's buffer.
struct Block {
  Offset offset = 0;
  Bytes size = 0;

  bool operator==(const Block&) const = default;
};

/// One region for each member of a group. Only `generate` stores anything per block.
class Blocks {
 public:
  constexpr Blocks() {}  // NOLINT(modernize-use-equals-default): as for Region
  /// As even as whole elements allow.
  Blocks(Region whole, int count, Bytes unit);
  /// Like the first, and `stride` bytes apart.
  Blocks(const Range& first, int count, Bytes stride)
      : whole_(first.slice(0, stride * count)),
        count_(count),
        share_(first.size),
        stride_(stride),
        is_spaced_(true) {}
  /// The same part of each of a user's blocks, which must outlive this.
  Blocks(const Range& part, std::span<const Block> blocks)
      : whole_(part), count_(static_cast<int>(blocks.size())), users_(blocks.data()) {}
  explicit Blocks(List<Region> table) : count_(static_cast<int>(table.size())), table_(std::move(table)) {}

  template <class BlockOf>
  static Blocks generate(int count, BlockOf block_of) {
    List<Region> table;
    table.reserve(count);
    for (int member = 0; member < count; ++member) table.push_back(block_of(member));
    return Blocks(std::move(table));
  }

  int count() const { return count_; }
  /// Members count round, in both directions.
  Region operator[](int member) const {
    member = wrap(member, count_);
    const Range& whole = whole_.range();
    if (is_spaced_) return Region(whole.slice(stride_ * member, share_));
    if (users_ == nullptr) return find(member);
    return Region(whole.buffer, users_[member].offset, users_[member].size).slice(whole.offset, whole.size);
  }
  /// The blocks first, first + 1, ...
  Region span(int first, int count) const;
  Region all() const { return span(0, count_); }
  Bytes largest() const;
  /// Blocks of the same sizes, back to back in `room`.
  Blocks laid_over(const Region& room) const;

 private:
  Region find(int member) const;
  bool is_even() const { return users_ == nullptr && table_.empty(); }
  Bytes start_of(int member) const { return stride_ * member + unit_ * std::min(member, longer_); }

  Region whole_;
  int count_ = 0;
  int longer_ = 0;  ///< so many even blocks have one element more
  Bytes unit_ = 0;
  Bytes share_ = 0;
  Bytes stride_ = 0;
  bool is_spaced_ = false;  ///< all alike, and in one range
  const Block* users_ = nullptr;
  List<Region> table_;
};

}  // namespace tutti
