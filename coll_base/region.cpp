#include "coll_base/region.hpp"

#include <algorithm>

namespace tutti {

void Region::append(const Range& range) {
  if (range.size == 0) return;
  Range& last = is_scattered() ? many_.back() : only_;
  if (empty()) {
    only_ = range;
  } else if (last.slice(last.size, range.size) == range) {
    last.size += range.size;
  } else {
    if (!is_scattered()) many_.push_back(only_);
    many_.push_back(range);
  }
  size_ += range.size;
}

void Region::append(const Region& other) {
  for (const Range& range : other.ranges()) append(range);
}

Region Region::slice(Bytes from, Bytes length) const {
  Region part;
  for (const Range& range : ranges()) {
    if (part.size() == length) break;
    if (from < range.size) part.append(range.slice(from, std::min(range.size - from, length - part.size())));
    from -= std::min(from, range.size);
  }
  return part;
}

bool Region::operator==(const Region& other) const {
  return std::equal(ranges().begin(), ranges().end(), other.ranges().begin(), other.ranges().end());
}

Region Cutter::take(Bytes size) {
  Region piece;
  while (piece.size() < size) {
    const Bytes length = std::min(size - piece.size(), ranges_.front().size - used_);
    piece.append(ranges_.front().slice(used_, length));
    used_ += length;
    if (used_ == ranges_.front().size) {
      ranges_ = ranges_.subspan(1);
      used_ = 0;
    }
  }
  return piece;
}

Blocks Blocks::laid_over(const Region& room) const {
  if (table_.empty()) return {room, count_, unit_};
  Cutter cutter(room);
  return generate(count_, [&](int member) { return cutter.take(table_[member].size()); });
}

Bytes Blocks::start_of(int member) const {
  const Bytes elements = whole_.size() / unit_;
  return (elements / count_ * member + std::min<Bytes>(member, elements % count_)) * unit_;
}

Region Blocks::span(int first, int count) const {
  first = wrap(first, count_);
  Region region;
  while (count > 0) {
    const int run = std::min(count, count_ - first);
    if (table_.empty()) {
      region.append(whole_.slice(start_of(first), start_of(first + run) - start_of(first)));
    } else {
      for (int member = first; member < first + run; ++member) region.append(table_[member]);
    }
    count -= run;
    first = 0;
  }
  return region;
}

Bytes Blocks::largest() const {
  if (table_.empty()) return start_of(1);
  return std::max_element(table_.begin(), table_.end(),
                          [](const Region& left, const Region& right) { return left.size() < right.size(); })
      ->size();
}

}  // namespace tutti
