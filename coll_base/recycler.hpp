// Short-lived memory for plans: their lists and their scratch space. A job keeps what is given back and lends
// it again, so that a call allocates nothing, whatever its sizes.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace tutti {

class Recycler {
 public:
  /// Each loan has this many bytes more than were asked for, so that it can be aligned to a cache line.
  static constexpr std::size_t slack = 48;

  /// While one exists, `lend` and `take_back` use it, and only one thread at a time may call them. Without
  /// one they use the heap.
  Recycler() { active = this; }
  ~Recycler();
  Recycler(const Recycler&) = delete;
  Recycler& operator=(const Recycler&) = delete;

  static void* lend(std::size_t size) {
    const unsigned grade = std::bit_width((size - (size != 0)) | (smallest - 1));
    if (active == nullptr || active->idle_[grade] == nullptr) [[unlikely]]
      return lend_another(size, grade);
    return active->pop(grade);
  }

  static void take_back(void* memory) noexcept {
    Header* const header = static_cast<Header*>(memory) - 1;
    if (active == nullptr || active->idle_bytes_ + header->size > most_idle) [[unlikely]]
      return ::operator delete(header);
    active->idle_bytes_ += header->size;
    Header*& first = active->idle_[std::countr_zero(header->size)];
    header->next = first;
    first = header;
  }

 private:
  struct Header {
    Header* next;
    std::size_t size;  ///< a power of two, unless it is too large to keep
  };
  static constexpr std::size_t smallest = 256;
  static constexpr std::size_t most_idle = std::size_t{64} << 20;
  static inline Recycler* active = nullptr;

  static void* lend_another(std::size_t size, unsigned grade);
  void* pop(unsigned grade) {
    Header* const header = idle_[grade];
    idle_[grade] = header->next;
    idle_bytes_ -= header->size;
    return header + 1;
  }
  void free_idle();

  /// By grade, which is the logarithm of the size.
  std::array<Header*, 65> idle_{};
  std::size_t idle_bytes_ = 0;
};

template <class Item>
struct Recycled {
  using value_type = Item;

  Recycled() = default;
  template <class Other>
  explicit Recycled(Recycled<Other> /*other*/) {}
  Item* allocate(std::size_t count) { return static_cast<Item*>(Recycler::lend(count * sizeof(Item))); }
  void deallocate(Item* items, std::size_t /*count*/) { Recycler::take_back(items); }
  bool operator==(const Recycled&) const = default;
};

template <class Item>
using List = std::vector<Item, Recycled<Item>>;

}  // namespace tutti
