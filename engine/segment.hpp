// A System V shared-memory segment. It is marked for removal as soon as it exists, so it goes with its last
// user, even after kill -9, and it does not depend on /dev/shm. Only its owner's user can attach it.
#pragma once

#include <atomic>
#include <cstdint>

#include "engine/shared_lines.hpp"

namespace tutti::engine {

struct SegmentName {
  std::uint64_t secret = 0;
  std::int32_t id = -1;
};

class Segment {
 public:
  /// Both throw std::system_error. Only its owner writes to a segment.
  explicit Segment(Bytes size);
  explicit Segment(const SegmentName& peer);
  ~Segment();
  Segment(const Segment&) = delete;
  Segment& operator=(const Segment&) = delete;

  std::byte* data() const { return data_; }
  const SegmentName& name() const { return name_; }
  /// Copies from the owner's private memory with cross-memory attach. Returns 0 or an errno value.
  int read_owner(std::uint64_t address, std::byte* target, Bytes size) const;

 private:
  const ArenaHeader& header() const { return *reinterpret_cast<const ArenaHeader*>(data_); }

  static constexpr int untried = -1;
  SegmentName name_;
  std::byte* data_ = nullptr;
  mutable std::atomic<int> attach_error_ = untried;
};

}  // namespace tutti::engine
