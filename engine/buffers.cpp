#include "engine/buffers.hpp"

#include "host/copy.h"

namespace tutti::engine {

/// Returns the bytes in one block.
inline Bytes Buffers::add_equal(Buffer buffer, const void* origin, const Datatype& type, Bytes count,
                                int blocks) {
  Side& side = side_of(buffer);
  if (!type.is_predefined || !type.is_dense()) side.whole = {type, displaced(origin, 0)};
  starts_[index_of(buffer)] = side.start = displaced(origin, type.true_lower_bound);
  is_dense_[index_of(buffer)] = side.is_dense = type.is_dense(count * blocks);
  return count * type.size;
}

[[gnu::noinline]] void Buffers::add_unequal(Buffer buffer, const tutti_side& arguments, int blocks) {
  std::vector<Block>& table = buffer == Buffer::input ? call_.inputs : call_.outputs;
  table.resize(blocks);
  if (arguments.types == nullptr) {
    const auto size =
        static_cast<Offset>(add_equal(buffer, arguments.buffer, Datatype(arguments.type), 1, 2));
    for (int block = 0; block < blocks; ++block)
      table[block] = {tutti_number(arguments.displacements, block) * size,
                      static_cast<Bytes>(tutti_number(arguments.counts, block) * size)};
    return;
  }
  Side& side = side_of(buffer);
  is_dense_[index_of(buffer)] = side.is_dense = false;
  side.by_block.resize(blocks);
  for (int block = 0; block < blocks; ++block) {
    Packing& packing = side.by_block[block];
    const auto count = static_cast<Bytes>(tutti_number(arguments.counts, block));
    if (count != 0) {
      packing = {Datatype(arguments.types[block]),
                 displaced(arguments.buffer, tutti_number(arguments.displacements, block))};
    }
    table[block] = {Offset{block} << block_bits, count * packing.type.size};
  }
}

inline void Buffers::describe_reduction(const tutti_arguments& arguments, int rank, int ranks) {
  using enum Collective;
  const Collective collective = call_.collective;
  const tutti_side& receive = arguments.receive;
  const Datatype element(receive.type);
  call_.unit = std::max<Bytes>(element.size, 1);
  call_.commutative = tutti_host_commutes(arguments.op);
  const void* const source = arguments.send.buffer == MPI_IN_PLACE ? receive.buffer : arguments.send.buffer;
  const auto count =
      static_cast<Bytes>(collective == reduce_scatter ? tutti_number(receive.counts, rank) : receive.count);
  call_.bytes = add_equal(Buffer::output, receive.buffer, element, count, 1);
  add_equal(Buffer::input, source, element, collective == reduce_scatter ? 2 : count,
            is_vector(collective) ? 1 : ranks);

  if (is_vector(collective)) {
    const bool has_result =
        !(collective == reduce && rank != call_.root) && !(collective == exscan && rank == 0);
    call_.in_place = has_result && source == receive.buffer;
    return;
  }
  output_overlaps_input_ = source == receive.buffer;
  Offset offset = 0;
  for (int other = 0; collective == reduce_scatter && other < ranks; ++other)
    offset += static_cast<Offset>(
        call_.inputs.emplace_back(offset, tutti_number(receive.counts, other) * element.size).size);
}

inline void Buffers::describe_blocks(const tutti_arguments& arguments, int rank, int ranks) {
  using enum Collective;
  const Collective collective = call_.collective;
  const bool scatters = collective == scatter || collective == scatterv;
  // One side has a block for each rank; the other has this rank's block, or for alltoall as many.
  const auto [many, other] =
      scatters ? std::pair(Buffer::input, Buffer::output) : std::pair(Buffer::output, Buffer::input);
  const auto arguments_of = [&](Buffer buffer) -> const tutti_side& {
    return buffer == Buffer::input ? arguments.send : arguments.receive;
  };
  // Returns the size of this rank's block.
  const auto add = [&](Buffer buffer, bool has_many) -> Bytes {
    const tutti_side& side = arguments_of(buffer);
    if (!has_many || !is_irregular(collective))
      return side.count == 0
                 ? 0
                 : add_equal(buffer, side.buffer, Datatype(side.type), side.count, has_many ? ranks : 1);
    add_unequal(buffer, side, ranks);
    return (buffer == Buffer::input ? call_.inputs : call_.outputs)[rank].size;
  };
  if (is_rooted(collective) && rank != call_.root) {
    call_.bytes = add(other, false);
    return;
  }
  call_.in_place = arguments_of(other).buffer == MPI_IN_PLACE;
  const Bytes among_many = add(many, true);
  const Bytes own = call_.in_place ? among_many : add(other, is_alltoall(collective));
  // Like stock, let a rank name more room than it is sent.
  const auto [sent, room] = scatters ? std::pair(among_many, own) : std::pair(own, among_many);
  is_truncated_ = sent > room;
  call_.bytes = std::min(sent, room);
  if (!is_irregular(collective)) call_.gap = room - call_.bytes;
}

[[gnu::noinline]] void Buffers::describe_edges(const tutti_arguments& arguments,
                                               const Neighbourhood& neighbourhood) {
  call_.neighbourhood = &neighbourhood;
  const auto add = [&](Buffer buffer, const tutti_side& side, int blocks, bool is_one_block) {
    if (blocks == 0) return;
    if (is_irregular(call_.collective) && !is_one_block) return add_unequal(buffer, side, blocks);
    const Bytes size = side.count == 0 ? 0
                                       : add_equal(buffer, side.buffer, Datatype(side.type), side.count,
                                                   is_one_block ? 1 : blocks);
    for (int block = 0; block < blocks; ++block)
      (buffer == Buffer::input ? call_.inputs : call_.outputs)
          .emplace_back(is_one_block ? 0 : block * size, size);
  };
  add(Buffer::input, arguments.send, neighbourhood.input_blocks, sends_one_block(call_.collective));
  add(Buffer::output, arguments.receive, neighbourhood.output_blocks, false);
}

void Buffers::describe(const tutti_arguments& arguments, Mode mode, Communicator& communicator) {
  const int rank = communicator.site().rank;
  const int ranks = communicator.size();
  call_.collective = static_cast<Collective>(arguments.collective);
  call_.mode = mode;
  call_.in_place = is_truncated_ = output_overlaps_input_ = false;
  call_.commutative = true;
  call_.root = arguments.root;
  call_.bytes = call_.gap = 0;
  call_.unit = 1;
  call_.inputs.clear();
  call_.outputs.clear();
  for (const Buffer buffer : {Buffer::input, Buffer::output}) {
    Side& side = side_of(buffer);
    side.start = nullptr;
    side.whole.type.size = 0;
    side.by_block.clear();
    is_dense_[index_of(buffer)] = side.is_dense = true;
  }

  if (is_reduction(call_.collective)) {
    describe_reduction(arguments, rank, ranks);
  } else if (call_.collective == Collective::bcast) {
    const tutti_side& side = arguments.receive;
    call_.bytes = add_equal(Buffer::output, side.buffer, Datatype(side.type), side.count, 1);
  } else if (is_neighbourhood(call_.collective)) {
    describe_edges(arguments, communicator.neighbourhood());
  } else if (call_.collective != Collective::barrier) {
    describe_blocks(arguments, rank, ranks);
  }
  if (devices_enabled) [[unlikely]]
    find_devices();
}

// Only this rank's way to its bytes changes, so ranks may differ in where their buffers are.
[[gnu::noinline]] void Buffers::find_devices() {
  for (const Buffer buffer : {Buffer::input, Buffer::output}) {
    Side& side = side_of(buffer);
    for (Packing& block : side.by_block) {
      block.is_on_device = block.type.size != 0 &&
                           tutti_host_is_on_device(displaced(block.origin, block.type.true_lower_bound));
    }
    if (!tutti_host_is_on_device(side.start)) continue;
    if (side.whole.type.size == 0) side.whole = {Datatype(MPI_BYTE), side.start};
    side.whole.is_on_device = true;
    is_dense_[index_of(buffer)] = side.is_dense = false;
  }
}

[[gnu::noinline]] void Buffers::keep_short_input(int ranks) {
  if (kept_input_.data() != nullptr || !input_.is_dense || input_.start == nullptr || call_.in_place ||
      output_overlaps_input_)
    return;
  const bool has_many =
      EnumSet{Collective::alltoall, Collective::reduce_scatter_block}.contains(call_.collective) ||
      call_.collective == Collective::scatter;
  Offset first = call_.inputs.empty() ? 0 : std::numeric_limits<Offset>::max();
  Offset end = call_.inputs.empty() ? static_cast<Offset>(call_.bytes) * (has_many ? ranks : 1) : -first;
  for (const Block& block : call_.inputs) {
    if (block.size == 0) continue;
    first = std::min(first, block.offset);
    end = std::max(end, block.offset + static_cast<Offset>(block.size));
  }
  if (end <= first || end - first > longest_kept) return;
  kept_input_ = Loan(end - first);
  tutti_copy(kept_input_.data(), displaced(input_.start, first), end - first);
  starts_[index_of(Buffer::input)] = displaced(kept_input_.data(), -first);
}

std::pair<Packing&, Offset> Buffers::packing_of(const Range& range) {
  Side& side = side_of(range.buffer);
  if (side.by_block.empty()) return {side.whole, range.offset};
  return {side.by_block[range.offset >> block_bits], range.offset & ((Offset{1} << block_bits) - 1)};
}

[[gnu::noinline]] std::byte* Buffers::address_among_holes(const Range& range) {
  return range.size == 0 || is_on_device(range) ? nullptr : address_if_contiguous(range);
}

std::byte* Buffers::address_if_contiguous(const Range& range) {
  const auto [packing, offset] = packing_of(range);
  const Datatype& type = packing.type;
  if (type.is_dense()) return displaced(packing.origin, type.true_lower_bound + offset);
  if (!type.is_contiguous || range.size > type.size) return nullptr;
  const auto [element, within] = packing.locate(offset);
  return within + range.size <= type.size
             ? displaced(element, type.true_lower_bound + static_cast<Offset>(within))
             : nullptr;
}

[[gnu::noinline]] void Buffers::convert(bool packs, const Range& range, const std::byte* packed) {
  const auto [packing, offset] = packing_of(range);
  std::byte* const on_device = packing.is_on_device ? address_if_contiguous(range) : nullptr;
  if (on_device == nullptr) return packing.convert(packs, offset, range.size, packed);
  packs ? tutti_host_copy_with_device(const_cast<std::byte*>(packed), on_device, range.size)
        : tutti_host_copy_with_device(on_device, packed, range.size);
}

void Buffers::read(const Range& source, std::byte* target) {
  if (const std::byte* const bytes = address(source)) return tutti_copy(target, bytes, source.size);
  convert(true, source, target);
}

void Buffers::write(const Range& target, const std::byte* source) {
  if (std::byte* const bytes = address(target)) return tutti_copy(bytes, source, target.size);
  convert(false, target, source);
}

void Buffers::copy(const Range& target, const Range& source) {
  if (std::byte* const bytes = address(target)) return read(source, bytes);
  copy_among_holes(target, source);
}

[[gnu::noinline]] void Buffers::copy_among_holes(const Range& target, const Range& source) {
  if (const std::byte* const bytes = address(source)) return write(target, bytes);
  // A device's copies take any address on either side.
  if (std::byte* const bytes =
          is_on_device(target) && is_on_device(source) ? address_if_contiguous(target) : nullptr)
    return convert(true, source, bytes);
  const auto place_of = [this](const Range& range) {
    const auto [packing, offset] = packing_of(range);
    return packing.place_of(offset);
  };
  const tutti_host_place to = place_of(target);
  const tutti_host_place from = place_of(source);
  tutti_host_copy(&to, &from, target.size);
}

[[gnu::noinline]] std::optional<Elements> Buffers::as_elements(const Range& range) {
  // Shorter ones are packed sooner than Open MPI has set up its convertor.
  constexpr Bytes least = 64 << 10;
  if (range.size < least || is_dense_[index_of(range.buffer)]) return std::nullopt;
  const auto [packing, offset] = packing_of(range);
  if (std::byte* const first = packing.is_on_device ? address_if_contiguous(range) : nullptr)
    return Elements{first, range.size, MPI_BYTE};
  const auto [element, within] = packing.locate(offset);
  if (within != 0 || range.size % packing.type.size != 0) return std::nullopt;
  return Elements{element, range.size / packing.type.size, packing.type.handle};
}

}  // namespace tutti::engine
