#pragma once

#include <cstddef>
#include <utility>

namespace tutti::engine {

/// Shared ownership for objects that one thread at a time uses. std::shared_ptr counts with locked
/// instructions, which wait for the last call's writes to reach the other cores.
template <class Value>
class LocalPtr {
 public:
  LocalPtr() = default;
  LocalPtr(const LocalPtr& other) : box_(other.box_) {
    if (box_ != nullptr) ++box_->owners;
  }
  LocalPtr(LocalPtr&& other) noexcept : box_(std::exchange(other.box_, nullptr)) {}
  LocalPtr& operator=(LocalPtr other) noexcept {
    std::swap(box_, other.box_);
    return *this;
  }
  ~LocalPtr() {
    if (box_ != nullptr && --box_->owners == 0) destroy(box_);
  }

  static LocalPtr make() {
    LocalPtr made;
    made.box_ = new Box;
    return made;
  }

  explicit operator bool() const { return box_ != nullptr; }
  Value& operator*() const { return box_->value; }
  Value* operator->() const { return &box_->value; }

 private:
  struct Box {
    std::size_t owners = 1;
    Value value;
  };

  [[gnu::noinline]] static void destroy(Box* box) { delete box; }

  Box* box_ = nullptr;
};

}  // namespace tutti::engine
