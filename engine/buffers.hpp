// Turns MPI's arguments into a Call on packed bytes, and finds those bytes in the user's memory. Contiguous
// data is used where it lies. Other data is packed and unpacked as the steps need it, so it takes no extra
// memory. So is data on a device, through Open MPI's copies.
#pragma once

#include <optional>
#include <vector>

#include "coll_base/schedule.hpp"
#include "engine/communicator.hpp"
#include "engine/datatype.hpp"
#include "engine/transfer.hpp"
#include "host/callbacks.h"

namespace tutti::engine {

class Buffers {
 public:
  /// Reads no argument that MPI says is ignored, and keeps no pointer to an argument array.
  void describe(const tutti_arguments& arguments, Mode mode, Communicator& communicator);

  Call& call() { return call_; }
  const Call& call() const { return call_; }
  /// The rank sends itself more than it has room for.
  bool is_truncated() const { return is_truncated_; }
  /// An in-place reduce_scatter may not overwrite its input until the end.
  bool output_overlaps_input() const { return output_overlaps_input_; }
  /// Makes the output mean that memory instead, or the user's again if it is null.
  void divert_output(std::byte* memory) {
    starts_[index_of(Buffer::output)] = memory != nullptr ? memory : output_.start;
    is_dense_[index_of(Buffer::output)] = memory != nullptr || output_.is_dense;
  }

  /// Goes on with a copy of the input, if it is short. Stock has read such an input by the time that a
  /// nonblocking call returns, and programs such as DOLFINx pass a local variable that is gone before the
  /// wait.
  void keep_short_input(int ranks);
  void drop_kept_input() { kept_input_ = {}; }
  /// Open MPI's eager limit on a node.
  static constexpr Offset longest_kept = 4 << 10;

  /// Null unless the bytes lie in one piece, where the processor can reach them.
  std::byte* address(const Range& range) {
    const std::size_t buffer = index_of(range.buffer);
    return is_dense_[buffer] ? displaced(starts_[buffer], range.offset) : address_among_holes(range);
  }
  void read(const Range& source, std::byte* target);
  void write(const Range& target, const std::byte* source);
  void copy(const Range& target, const Range& source);
  bool is_on_device(const Range& range) {
    return !is_dense_[index_of(range.buffer)] && packing_of(range).first.is_on_device;
  }
  std::optional<Elements> as_elements(const Range& range);

  template <class Visit>
  void for_each_type(Visit visit) const {
    for (const Side* side : {&input_, &output_}) {
      if (side->whole.type.size != 0) visit(side->whole.type);
      for (const Packing& block : side->by_block) {
        if (block.type.size != 0) visit(block.type);
      }
    }
  }

 private:
  struct Side {
    std::byte* start = nullptr;  ///< of the packed bytes, if it is dense; null if the call has none
    bool is_dense = true;
    Packing whole;
    /// In alltoallw each block has its own type. Its offsets then start at its number times 2^40.
    std::vector<Packing> by_block;
  };
  static constexpr int block_bits = 40;

  Bytes add_equal(Buffer buffer, const void* origin, const Datatype& type, Bytes count, int blocks);
  void add_unequal(Buffer buffer, const tutti_side& arguments, int blocks);
  void describe_reduction(const tutti_arguments& arguments, int rank, int ranks);
  void describe_blocks(const tutti_arguments& arguments, int rank, int ranks);
  void describe_edges(const tutti_arguments& arguments, const Neighbourhood& neighbourhood);
  void copy_among_holes(const Range& target, const Range& source);
  Side& side_of(Buffer buffer) { return buffer == Buffer::input ? input_ : output_; }
  /// With the range's offset in it.
  std::pair<Packing&, Offset> packing_of(const Range& range);
  std::byte* address_among_holes(const Range& range);
  /// Likewise, even on a device.
  std::byte* address_if_contiguous(const Range& range);
  void convert(bool packs, const Range& range, const std::byte* packed);
  void find_devices();

  Call call_;
  /// By buffer. The offsets of scratch space are addresses.
  std::array<std::byte*, 3> starts_{};
  std::array<bool, 3> is_dense_{true, true, true};
  bool is_truncated_ = false;
  bool output_overlaps_input_ = false;
  Loan kept_input_;
  Side input_;
  Side output_;
};

}  // namespace tutti::engine
