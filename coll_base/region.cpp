#include "coll_base/region.hpp"

#include <memory>

namespace tutti {

[[gnu::noinline]] List<Range>* Region::clone() const {
  List<Range> parts;
  parts.reserve(8);
  parts.assign_range(ranges());
  return new (Recycler::lend(sizeof parts)) List<Range>(std::move(parts));
}

[[gnu::noinline]] void Region::drop(List<Range>* parts) {
  std::destroy_at(parts);
  Recycler::take_back(parts);
}

void Region::append(const Range& range) {
  if (range.size == 0) return;
  if (empty()) {
    whole_ = range;
    return;
  }
  const Range& last = is_scattered() ? parts_->back() : whole_;
  if (last.slice(last.size, range.size) != range) {
    if (!is_scattered()) parts_ = clone();
    parts_->push_back(range);
  } else if (is_scattered()) {
    parts_->back().size += range.size;
  }
  whole_.size += range.size;
}

void Region::append(const Region& other) {
  for (const Range& range : other.ranges()) append(range);
}

[[gnu::noinline]] Region Region::slice_parts(Bytes from, Bytes length) const {
  Region part;
  for (const Range& range : ranges()) {
    if (part.size() == length) break;
    if (from < range.size) part.append(range.slice(from, std::min(range.size - from, length - part.size())));
    from -= std::min(from, range.size);
  }
  return part;
}

Range Cutter::take_range(Bytes most) {
  const Range range = ranges_.front().slice(used_, std::min(most, ranges_.front().size - used_));
  used_ += range.size;
  if (used_ == ranges_.front().size) {
    ranges_ = ranges_.subspan(1);
    used_ = 0;
  }
  return range;
}

Region Cutter::take(Bytes size) {
  Region piece;
  while (piece.size() < size && !ranges_.empty()) piece.append(take_range(size - piece.size()));
  return piece;
}

Blocks::Blocks(Region whole, int count, Bytes unit) : whole_(std::move(whole)), count_(count), unit_(unit) {
  const Bytes elements = whole_.size() / unit;
  longer_ = static_cast<int>(elements % count);
  share_ = stride_ = elements / count * unit;
  is_spaced_ = longer_ == 0 && !whole_.is_scattered();
}

[[gnu::noinline]] Region Blocks::find(int member) const {
  return is_even() ? whole_.slice(start_of(member), share_ + (member < longer_ ? unit_ : 0)) : table_[member];
}

Blocks Blocks::laid_over(const Region& room) const {
  if (is_even()) return {room, count_, std::max<Bytes>(unit_, 1)};
  Cutter cutter(room);
  return generate(count_, [&](int member) { return cutter.take((*this)[member].size()); });
}

Region Blocks::span(int first, int count) const {
  Region region;
  while (count > 0) {
    first = wrap(first, count_);
    const int run = is_even() && share_ == stride_ ? std::min(count, count_ - first) : 1;
    region.append(run == 1 ? (*this)[first]
                           : whole_.slice(start_of(first), start_of(first + run) - start_of(first)));
    count -= run;
    first += run;
  }
  return region;
}

Bytes Blocks::largest() const {
  Bytes most = 0;
  for (int member = 0; member < (is_even() ? 1 : count_); ++member)
    most = std::max(most, (*this)[member].size());
  return most;
}

}  // namespace tutti
