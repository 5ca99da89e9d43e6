// Small tools that the whole engine uses.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "coll_base/region.hpp"

namespace tutti::engine {

using Clock = std::chrono::steady_clock;

/// MPI_THREAD_MULTIPLE is on. It can come on whenever a communicator is made, and never goes off.
inline bool threads_enabled = false;

/// Open MPI can recognise a GPU's memory, so buffers must be checked for that.
inline bool devices_enabled = false;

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

/// Lets go for a while of the lock that a Guard has taken.
template <class Mutex>
class Unguard {
 public:
  explicit Unguard(Mutex& mutex) : mutex_(threads_enabled ? &mutex : nullptr) {
    if (mutex_ != nullptr) mutex_->unlock();
  }
  ~Unguard() {
    if (mutex_ != nullptr) mutex_->lock();
  }
  Unguard(const Unguard&) = delete;
  Unguard& operator=(const Unguard&) = delete;

 private:
  Mutex* mutex_;
};

/// A failure with its MPI error code.
struct MpiError {
  int code;
};

/// The MPI error code for the exception being handled.
[[gnu::cold, gnu::noinline]] int current_error_code() noexcept;

/// Buffers may be MPI_BOTTOM, and pointer arithmetic on null is undefined.
inline std::byte* displaced(const void* base, Offset offset) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(base) +
                                      static_cast<std::uintptr_t>(offset));
}

inline Offset offset_of(const void* address) { return reinterpret_cast<Offset>(address); }

/// The finaliser of SplitMix64, over a hash so far and one more word.
constexpr std::uint64_t scramble(std::uint64_t hash, std::uint64_t word) {
  hash = hash * 0x9e3779b97f4a7c15 + word + 1;
  hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9;
  hash = (hash ^ hash >> 27) * 0x94d049bb133111eb;
  return hash ^ hash >> 31;
}

/// Uninitialised bytes from the recycler, which start a cache line.
class Loan {
 public:
  Loan() = default;
  explicit Loan(Bytes size) : memory_(Recycler::lend(size)) {}
  std::byte* data() const { return displaced(nullptr, (offset_of(memory_.get()) + 63) & ~Offset{63}); }
  /// For memory that Open MPI may still be using.
  void leak() { static_cast<void>(memory_.release()); }

 private:
  struct TakeBack {
    void operator()(void* memory) const { Recycler::take_back(memory); }
  };
  std::unique_ptr<void, TakeBack> memory_;
};

/// `new` takes objects of a derived class from the recycler.
struct FromRecycler {
  static void* operator new(std::size_t size) { return Recycler::lend(size); }
  static void operator delete(void* memory) { Recycler::take_back(memory); }
};

/// First in, first out, linked through a member of the items, which it does not own.
template <class Item, Item* Item::* Next = &Item::next>
class Chain {
 public:
  Item* first() const { return first_; }
  void push(Item& item) {
    item.*Next = nullptr;
    (first_ == nullptr ? first_ : last_->*Next) = &item;
    last_ = &item;
  }
  Item* pop() { return first_ == nullptr ? nullptr : std::exchange(first_, first_->*Next); }
  /// The first item that is wanted, or null. It is removed if `takes`.
  template <class IsWanted>
  Item* find(IsWanted is_wanted, bool takes) {
    for (Item *before = nullptr, *item = first_; item != nullptr; before = item, item = item->*Next) {
      if (!is_wanted(*item)) continue;
      if (takes) (before == nullptr ? first_ : before->*Next) = item->*Next;
      if (takes && item == last_) last_ = before;
      return item;
    }
    return nullptr;
  }

 private:
  Item* first_ = nullptr;
  Item* last_ = nullptr;
};

/// The same with a link back, so that any item can leave at once.
template <class Item>
class TwoWayChain {
 public:
  Item* first() const { return first_; }
  void push(Item& item) {
    item.next = nullptr;
    item.previous = std::exchange(last_, &item);
    (item.previous != nullptr ? item.previous->next : first_) = &item;
  }
  void remove(const Item& item) {
    (item.previous != nullptr ? item.previous->next : first_) = item.next;
    (item.next != nullptr ? item.next->previous : last_) = item.previous;
  }

 private:
  Item* first_ = nullptr;
  Item* last_ = nullptr;
};

/// Adds the time of its life to a sum, if there is one.
class Stopwatch {
 public:
  explicit Stopwatch(Clock::duration* sum) : sum_(sum) {
    if (sum_ != nullptr) [[unlikely]]
      *sum_ -= Clock::now().time_since_epoch();
  }
  ~Stopwatch() {
    if (sum_ != nullptr) [[unlikely]]
      *sum_ += Clock::now().time_since_epoch();
  }
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;

 private:
  Clock::duration* sum_;
};

}  // namespace tutti::engine
