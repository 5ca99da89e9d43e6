#include "engine/reducer.hpp"

#include <algorithm>
#include <cstdlib>

#include "host/copy.h"

namespace tutti::engine {
namespace {

/// Open MPI's operations count in `int`.
constexpr Bytes largest_call = Bytes{1} << 30;

}  // namespace

[[gnu::noinline]] void Reducer::combine_by_host(std::byte* target, const std::byte* left,
                                                const std::byte* right, Bytes size) const {
  if (!type_.is_dense()) return combine_unpacked(target, left, right, size);
  if (tutti_host_is_builtin(op_, type_.handle)) return combine_dense(target, left, right, size);
  combine_by_user(target, left, right, size);
}

// Always the three-buffer form: the two-buffer one treats NaN and -0 differently, and ranks must get equal
// bits.
void Reducer::combine_dense(std::byte* target, const std::byte* left, const std::byte* right,
                            Bytes size) const {
  // Its three pointers are declared restrict.
  const bool is_aliased = target == left || target == right;
  const Bytes batch = is_aliased ? batch_bytes : largest_call;
  const Loan spare = is_aliased ? Loan(batch) : Loan();
  for (Bytes at = 0; at < size; at += batch) {
    const auto length = static_cast<std::uint32_t>(std::min(size - at, batch));
    std::byte* const result = is_aliased ? spare.data() : target + at;
    tutti_host_reduce_into(op_, type_.handle, result, left + at, right + at,
                           static_cast<int>(length / static_cast<std::uint32_t>(type_.size)));
    if (is_aliased) tutti_copy(target + at, result, length);
  }
}

void Reducer::combine_by_user(std::byte* target, const std::byte* left, const std::byte* right,
                              Bytes size) const {
  const Bytes batch =
      std::max<Bytes>((target == right ? largest_call : batch_bytes) / type_.size, 1) * type_.size;
  const Loan spare = target == left ? Loan(std::min(batch, size)) : Loan();
  for (Bytes at = 0; at < size; at += batch) {
    const Bytes length = std::min(size - at, batch);
    std::byte* const result = target == left ? spare.data() : target + at;
    if (target != right) tutti_copy(result, right + at, length);
    tutti_host_reduce(op_, type_.handle, displaced(left + at, -type_.true_lower_bound),
                      displaced(result, -type_.true_lower_bound), static_cast<int>(length / type_.size));
    if (target == left) tutti_copy(target + at, result, length);
  }
}

void Reducer::combine_unpacked(std::byte* target, const std::byte* left, const std::byte* right,
                               Bytes size) const {
  const Offset stride = std::abs(type_.extent);
  const Bytes batch = std::clamp<Bytes>(batch_bytes / std::max<Offset>(stride, 1), 1, size / type_.size);
  const Offset reach = static_cast<Offset>(batch - 1) * stride;
  // User functions often assign whole structures, padding and all.
  const Offset margin = std::min<Offset>(stride, batch_bytes) + 64;
  const Offset lowest = type_.true_lower_bound - (type_.extent < 0 ? reach : 0);
  const auto room = static_cast<Bytes>(type_.true_extent + reach + 2 * margin);
  const std::array spares{Loan(room), Loan(room)};
  const Offset start = (margin - lowest) & ~Offset{63};
  Packing first{type_, displaced(spares[0].data(), start)};
  Packing second{type_, displaced(spares[1].data(), start)};
  for (Bytes at = 0; at < size; at += batch * type_.size) {
    const Bytes count = std::min((size - at) / type_.size, batch);
    first.convert(false, 0, count * type_.size, left + at);
    second.convert(false, 0, count * type_.size, right + at);
    tutti_host_reduce(op_, type_.handle, first.origin, second.origin, static_cast<int>(count));
    second.convert(true, 0, count * type_.size, target + at);
  }
}

}  // namespace tutti::engine
