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
    const Guard lock(mutex_);
    if (count_ == 0) [[unlikely]]
      return make();
    Idle& idle = idle_[--count_];
    bytes_ -= idle.bytes;
    return std::unique_ptr<Item>(idle.item);
  }

  void give_back(std::unique_ptr<Item> item, Operation& operation) {
    if (operation.is_abandoned()) return static_cast<void>(item.release());
    operation.forget();
    const Guard lock(mutex_);
    if (count_ == idle_.size()) [[unlikely]]
      return discard(std::move(item));
    if (bytes_ + operation.memory_bytes() > most_bytes) [[unlikely]]
      operation.free_memory();
    bytes_ += operation.memory_bytes();
    idle_[count_++] = {item.release(), operation.memory_bytes()};
  }

  void clear() {
    while (count_ > 0) take();
  }

 private:
  static constexpr Bytes most_bytes = Bytes{64} << 20;

  struct Idle {
    Item* item;  ///< owned
    Bytes bytes;
  };

  [[gnu::noinline]] static std::unique_ptr<Item> make() { return std::make_unique<Item>(); }
  [[gnu::noinline]] static void discard(std::unique_ptr<Item> item) { item.reset(); }

  std::mutex mutex_;
  std::array<Idle, 256> idle_{};
  std::size_t count_ = 0;
  Bytes bytes_ = 0;
};

}  // namespace tutti::engine
