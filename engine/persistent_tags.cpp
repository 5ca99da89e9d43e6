#include "engine/persistent_tags.hpp"

#include "engine/support.hpp"
#include "host/host.h"

namespace tutti::engine {

std::optional<int> PersistentTags::next() {
  if (!skip_runs_in_use()) {
    agree_on_free_runs();
    if (!skip_runs_in_use()) return std::nullopt;
  }
  return first_tag_ - next_ * length_;
}

void PersistentTags::take() {
  const Guard lock(mutex_);
  held_.insert(next_);
  ++next_;
}

[[gnu::noinline]] void PersistentTags::give_back(int first_tag) {
  const Guard lock(mutex_);
  held_.erase((first_tag_ - first_tag) / length_);
}

/// Says whether any run is left.
bool PersistentTags::skip_runs_in_use() {
  while (next_ < runs_ && !in_use_.empty() && (in_use_[next_ / 8] >> next_ % 8 & 1) != 0) ++next_;
  return next_ < runs_;
}

void PersistentTags::agree_on_free_runs() {
  in_use_.assign(runs_ / 8 + 1, 0);
  {
    const Guard lock(mutex_);
    for (const int run : held_) in_use_[run / 8] |= 1 << run % 8;
  }
  const int code = tutti_host_unite_bits(comm_, in_use_.data(), static_cast<int>(in_use_.size()));
  if (code != MPI_SUCCESS) throw MpiError{code};
  next_ = 0;
}

}  // namespace tutti::engine
