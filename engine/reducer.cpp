#include "engine/reducer.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace tutti::engine {
namespace {

/// Work that takes several passes goes in batches that stay in the first-level cache.
constexpr Bytes batch_bytes = Bytes{16} << 10;
/// Open MPI's operations count in `int`.
constexpr Bytes largest_call = Bytes{1} << 30;

}  // namespace

[[gnu::noinline]] void Reducer::prepare(MPI_Op op, MPI_Datatype type) {
  op_ = op;
  type_ = Datatype(type);
  kernel_ = find_kernel(op, tutti_host_number_of(type), type_.size);
}

void Reducer::combine(std::byte* target, const std::byte* left, const std::byte* right, Bytes size) {
  if (kernel_ != nullptr) return kernel_(target, left, right, size);
  if (!type_.is_dense(2)) return combine_unpacked(target, left, right, size);
  if (tutti_host_is_builtin(op_, type_.handle)) return combine_dense(target, left, right, size);
  combine_by_user(target, left, right, size);
}

// Always the three-buffer form: the two-buffer one treats NaN and -0 differently, and ranks must get equal
// bits.
[[gnu::noinline]] void Reducer::combine_dense(std::byte* target, const std::byte* left,
                                              const std::byte* right, Bytes size) {
  // Its three pointers are declared restrict.
  const bool is_aliased = target == left || target == right;
  const Bytes batch = is_aliased ? batch_bytes : largest_call;
  for (Bytes at = 0; at < size; at += batch) {
    const auto length = static_cast<std::uint32_t>(std::min(size - at, batch));
    std::byte* const result = is_aliased ? spares_[0].reserve(batch_bytes) : target + at;
    tutti_host_reduce_into(op_, type_.handle, result, left + at, right + at,
                           static_cast<int>(length / static_cast<std::uint32_t>(type_.size)));
    if (is_aliased) std::memcpy(target + at, result, length);
  }
}

[[gnu::noinline]] void Reducer::combine_by_user(std::byte* target, const std::byte* left,
                                                const std::byte* right, Bytes size) {
  const Bytes batch =
      std::max<Bytes>((target == right ? largest_call : batch_bytes) / type_.size, 1) * type_.size;
  for (Bytes at = 0; at < size; at += batch) {
    const Bytes length = std::min(size - at, batch);
    std::byte* const result = target == left ? spares_[0].reserve(length) : target + at;
    if (target != right) std::memcpy(result, right + at, length);
    tutti_host_reduce(op_, type_.handle, displaced(left + at, -type_.true_lower_bound),
                      displaced(result, -type_.true_lower_bound), static_cast<int>(length / type_.size));
    if (target == left) std::memcpy(target + at, result, length);
  }
}

[[gnu::noinline]] void Reducer::combine_unpacked(std::byte* target, const std::byte* left,
                                                 const std::byte* right, Bytes size) {
  const Offset stride = std::abs(type_.extent);
  const Bytes batch = std::clamp<Bytes>(batch_bytes / std::max<Offset>(stride, 1), 1, size / type_.size);
  const Offset reach = static_cast<Offset>(batch - 1) * stride;
  // User functions often assign whole structures, padding and all.
  const Offset margin = std::min<Offset>(stride, batch_bytes) + 64;
  const Offset lowest = type_.true_lower_bound - (type_.extent < 0 ? reach : 0);
  std::array<std::byte*, 2> operands{};
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const std::byte* const room =
        spares_[i].reserve(static_cast<Bytes>(type_.true_extent + reach + 2 * margin));
    operands[i] = displaced(room, (margin - lowest) & ~Offset{63});
  }

  const auto convert = [this](bool packs, std::byte* elements, Bytes count, const std::byte* packed) {
    convertor_.convert_whole(packs, type_, elements, count, const_cast<std::byte*>(packed));
  };
  for (Bytes at = 0; at < size; at += batch * type_.size) {
    const Bytes count = std::min((size - at) / type_.size, batch);
    convert(false, operands[0], count, left + at);
    convert(false, operands[1], count, right + at);
    tutti_host_reduce(op_, type_.handle, operands[0], operands[1], static_cast<int>(count));
    convert(true, operands[1], count, target + at);
  }
}

}  // namespace tutti::engine
