#pragma once

#include <array>
#include <memory>
#include <mutex>

#include "engine/operation.hpp"

namespace tutti::engine {

/// Idle objects, with their memory, so that a warm call allocates nothing.
template <class Item>
class Pool {
 public:
  std::unique_ptr<Item> take() {
    const auto lock = guard(mutex_);
    if (count_ == 0) return std::make_unique<Item>();
    bytes_ -= idle_[--count_].second;
    return std::move(idle_[count_].first);
  }

  void give_back(std::unique_ptr<Item> item, Operation& operation) {
    if (operation.is_abandoned()) return static_cast<void>(item.release());
    operation.forget();
    const auto lock = guard(mutex_);
    if (count_ == idle_.size()) return;
    Bytes bytes = operation.memory_bytes();
    if (bytes_ + bytes > most_bytes) {
      operation.free_memory();
      bytes = 0;
    }
    bytes_ += bytes;
    idle_[count_++] = {std::move(item), bytes};
  }

  void clear() {
    while (count_ > 0) take();
  }

 private:
  static constexpr Bytes most_bytes = Bytes{64} << 20;

  std::mutex mutex_;
  std::array<std::pair<std::unique_ptr<Item>, Bytes>, 256> idle_;
  std::size_t count_ = 0;
  Bytes bytes_ = 0;
};

}  // namespace tutti::engine
