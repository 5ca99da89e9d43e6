#pragma once

#include <memory>
#include <vector>

namespace tutti::engine {

/// Idle operations, so that a call allocates nothing. It needs the engine's lock.
template <class Item>
class Pool {
 public:
  Pool() { idle_.reserve(most_idle); }

  template <class Argument>
  std::unique_ptr<Item> take(Argument& argument) {
    if (idle_.empty()) [[unlikely]]
      return make(argument);
    std::unique_ptr<Item> item = std::move(idle_.back());
    idle_.pop_back();
    return item;
  }
  void give_back(std::unique_ptr<Item> item) {
    if (idle_.size() < most_idle) idle_.push_back(std::move(item));
  }

 private:
  static constexpr std::size_t most_idle = 1024;

  template <class Argument>
  [[gnu::noinline]] static std::unique_ptr<Item> make(Argument& argument) {
    return std::make_unique<Item>(argument);
  }

  std::vector<std::unique_ptr<Item>> idle_;
};

}  // namespace tutti::engine
