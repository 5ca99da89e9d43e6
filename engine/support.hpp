// Small tools that the whole engine uses.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <new>

#include "coll_base/plan.hpp"

namespace tutti::engine {

/// MPI_THREAD_MULTIPLE is on. It can come on whenever a communicator is made, and never goes off.
inline bool threads_enabled = false;

/// Locks only in a threaded job.
template <class Mutex>
class Guard {
 public:
  explicit Guard(Mutex& mutex) : mutex_(threads_enabled ? &mutex : nullptr) {
    if (mutex_ != nullptr) [[unlikely]]
      mutex_->lock();
  }
  ~Guard() {
    if (mutex_ != nullptr) [[unlikely]]
      mutex_->unlock();
  }
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;

 private:
  Mutex* mutex_;
};

/// One turn of a spin loop.
inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

/// Buffers may be MPI_BOTTOM, and pointer arithmetic on null is undefined.
inline std::byte* displaced(const void* base, Offset offset) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(base) +
                                      static_cast<std::uintptr_t>(offset));
}

inline Offset distance_between(const void* from, const void* to) {
  return static_cast<Offset>(reinterpret_cast<std::uintptr_t>(to) - reinterpret_cast<std::uintptr_t>(from));
}

/// Uninitialised memory that only grows, so that a warm call allocates nothing and faults no pages.
class Memory {
 public:
  /// Growing loses the contents.
  std::byte* reserve(Bytes size) {
    if (size > capacity_) [[unlikely]]
      grow(size);
    return data_.get();
  }
  void clear() {
    data_.reset();
    capacity_ = 0;
  }
  std::byte* data() const { return data_.get(); }
  Bytes capacity() const { return capacity_; }

 private:
  static constexpr std::align_val_t alignment{64};
  struct Release {
    void operator()(std::byte* data) const { ::operator delete(data, alignment); }
  };
  [[gnu::noinline]] void grow(Bytes size) {
    clear();
    data_.reset(static_cast<std::byte*>(::operator new(size, alignment)));
    capacity_ = size;
  }

  std::unique_ptr<std::byte, Release> data_;
  Bytes capacity_ = 0;
};

}  // namespace tutti::engine
