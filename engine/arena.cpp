#include "engine/arena.hpp"

#include <algorithm>

#include "engine/support.hpp"

namespace tutti::engine {
namespace {

constexpr Bytes page = 4096;

}  // namespace

Arena::Arena(Bytes size) : segment_(size), slices_end_(size / 4 / page * page) {
  ring_space_ = size / page * page - slices_end_;
  free_sizes_by_offset_.emplace(slices_end_, ring_space_);
}

Slice* Arena::take_slice() {
  const Guard lock(mutex_);
  if (free_slices_.empty()) collect_retired();
  if (free_slices_.empty()) {
    if (next_slice_ + sizeof(Slice) > slices_end_) return nullptr;
    next_slice_ += sizeof(Slice);
    return new (segment_.data() + next_slice_ - sizeof(Slice)) Slice{};
  }
  Slice* const slice = free_slices_.back();
  free_slices_.pop_back();
  new (&slice->tracks) decltype(slice->tracks){};
  return slice;
}

void Arena::retire(Retired retired) {
  retired.slice->generation.fetch_add(1, std::memory_order_release);
  const Guard lock(mutex_);
  retired_.push_back(std::move(retired));
}

void Arena::collect_retired() {
  for (Retired& retired : retired_) {
    std::erase_if(retired.holders, [](const auto& holder) {
      return holder.first->load(std::memory_order_acquire) != holder.second;
    });
    if (!retired.holders.empty()) continue;
    free_slices_.push_back(retired.slice);
    for (const Extent ring : retired.rings) free_ring(ring);
  }
  std::erase_if(retired_, [](const Retired& retired) { return retired.holders.empty(); });
}

void Arena::free_ring(Extent ring) {
  if (ring.size == 0) return;
  auto& free = free_sizes_by_offset_;
  auto gap = free.emplace(ring.offset, ring.size).first;
  if (gap != free.begin() && std::prev(gap)->first + std::prev(gap)->second == gap->first) --gap;
  for (auto next = std::next(gap); next != free.end() && gap->first + gap->second == next->first;
       next = free.erase(next)) {
    gap->second += next->second;
  }
}

std::optional<Extent> Arena::find_ring(Bytes size) {
  for (const auto& gap : free_sizes_by_offset_) {
    const auto [offset, room] = gap;
    if (room < size) continue;
    free_sizes_by_offset_.erase(offset);
    if (room > size) free_sizes_by_offset_.emplace(offset + size, room - size);
    return Extent{offset, static_cast<std::uint32_t>(size)};
  }
  return std::nullopt;
}

Extent Arena::exchange_ring(Borrower& borrower, Extent old, Bytes size) {
  if (size > ring_space_) return old;
  const Guard lock(mutex_);
  std::erase(borrowers_, &borrower);
  free_ring(old);
  collect_retired();
  std::optional<Extent> ring = find_ring(size);
  // The oldest rings go first.
  for (auto other = borrowers_.begin(); !ring && other != borrowers_.end();) {
    const Extent freed = (*other)->give_up_idle_ring();
    other = freed.size == 0 ? other + 1 : borrowers_.erase(other);
    free_ring(freed);
    ring = find_ring(size);
  }
  if (ring) borrowers_.push_back(&borrower);
  return ring.value_or(Extent{});
}

void Arena::forget(Borrower& borrower) {
  const Guard lock(mutex_);
  std::erase(borrowers_, &borrower);
}

}  // namespace tutti::engine
