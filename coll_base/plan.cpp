#include "coll_base/plan.hpp"

namespace tutti {

[[gnu::noinline]] void Plan::copy_scattered(const Region& target, const Region& source) {
  Cutter targets(target);
  for (const Range& from : source.slice(0, target.size()).ranges()) {
    for (Bytes done = 0; done < from.size;) {
      const Range to = targets.take_range(from.size - done);
      copy(Region(to), Region(from.slice(done, to.size)));
      done += to.size;
    }
  }
}

[[gnu::noinline]] void Plan::reduce_scattered(const Region& target, const Region& left, const Region& right) {
  Cutter lefts(left);
  Cutter rights(right);
  for (const Range& to : target.ranges()) {
    for (Bytes done = 0; done < to.size;) {
      const Bytes size = Cutter(rights).take_range(to.size - done).size;
      const Range first = lefts.take_range(size);
      add(Reduce{to.slice(done, first.size), first, rights.take_range(first.size)});
      done += first.size;
    }
  }
}

}  // namespace tutti
