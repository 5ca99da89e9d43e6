#include "engine/arena.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <memory>

namespace tutti::engine {
namespace {

constexpr Bytes page = 4096;

}  // namespace

Bytes Arena::affordable_size(Bytes wanted, std::uint32_t ranks_on_node) {
  constexpr Bytes most_for_node = Bytes{4} << 30;
  // A limit such as `ulimit -v` is sized for the program, not for Tutti.
  constexpr Bytes parts_of_limit = 32;
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &limit);
  const Bytes for_node = std::min<Bytes>(most_for_node, limit.rlim_cur / parts_of_limit);
  return std::clamp(for_node / std::max(ranks_on_node, 1U) / page * page, least_size, wanted);
}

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
    free_ring(retired.parcels);
    for (const Retired::Loans& loans : retired.tracks) {
      free_ring(loans.ring);
      free_ring(loans.mailboxes);
      mailbox_bytes_ -= loans.mailboxes.size;
    }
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

/// Takes idle rings back if it must, the oldest first.
std::optional<Extent> Arena::make_room(Bytes size) {
  std::optional<Extent> room = find_ring(size);
  for (auto other = borrowers_.begin(); !room && other != borrowers_.end();) {
    Extent freed;
    if (Borrower& borrower = **other; !borrower.is_held_.exchange(true, std::memory_order_acquire)) {
      freed = borrower.give_up_idle_ring();
      borrower.let_go_of_ring();
    }
    other = freed.size == 0 ? other + 1 : borrowers_.erase(other);
    free_ring(freed);
    room = find_ring(size);
  }
  return room;
}

Extent Arena::exchange_ring(Borrower& borrower, Extent old, Bytes size) {
  if (size > ring_space_) return old;
  const Guard lock(mutex_);
  std::erase(borrowers_, &borrower);
  free_ring(old);
  collect_retired();
  const std::optional<Extent> ring = make_room(size);
  if (ring) borrowers_.push_back(&borrower);
  return ring.value_or(Extent{});
}

Extent Arena::take_mailboxes(std::size_t count) {
  const Bytes size = count * sizeof(Mailbox);
  const Guard lock(mutex_);
  collect_retired();
  if (mailbox_bytes_ + size > ring_space_ / 4) return {};
  const std::optional<Extent> row = make_room(size);
  if (!row) return {};
  mailbox_bytes_ += size;
  std::uninitialized_value_construct_n(reinterpret_cast<Mailbox*>(segment_.data() + row->offset), count);
  return *row;
}

void Arena::forget(Borrower& borrower) {
  const Guard lock(mutex_);
  std::erase(borrowers_, &borrower);
}

}  // namespace tutti::engine
