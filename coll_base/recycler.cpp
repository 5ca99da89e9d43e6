#include "coll_base/recycler.hpp"

#include <algorithm>
#include <new>

namespace tutti {

Recycler::~Recycler() {
  free_idle();
  active = nullptr;
}

void Recycler::free_idle() {
  for (unsigned grade = 0; grade < idle_.size(); ++grade) {
    while (idle_[grade] != nullptr) ::operator delete(static_cast<Header*>(pop(grade)) - 1);
  }
}

[[gnu::noinline]] void* Recycler::lend_another(std::size_t size, unsigned grade) {
  const auto allocate = [](std::size_t bytes, std::size_t kept_as) {
    return new (::operator new(sizeof(Header) + bytes + slack)) Header{nullptr, kept_as} + 1;
  };
  if (active == nullptr || size > most_idle) return allocate(size, 2 * most_idle);

  for (unsigned larger = grade + 1; larger < active->idle_.size(); ++larger) {
    if (active->idle_[larger] != nullptr) return active->pop(larger);
  }
  // How many loans a call needs at once depends on timing, so short ones come with spares.
  size = std::size_t{1} << grade;
  const std::size_t batch = std::clamp<std::size_t>((std::size_t{2} << 20) / size, 1, 32);
  // What is idle is of no use, and would keep the new memory from being kept.
  if (active->idle_bytes_ + batch * size > most_idle) active->free_idle();
  for (std::size_t spare = 1; spare < batch; ++spare) take_back(allocate(size, size));
  return allocate(size, size);
}

}  // namespace tutti
