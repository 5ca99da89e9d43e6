#include "cli/bench/pattern.hpp"

#include <algorithm>
#include <cstring>
#include <functional>
#include <random>

namespace tutti::bench {
namespace {

template <class Element, class Operation>
void combine_as(Bytes extent, const std::byte* in, std::byte* inout, std::size_t count) {
  for (Bytes offset = 0; offset < count * extent; offset += extent) {
    Element left;
    Element right;
    std::memcpy(&left, in + offset, sizeof left);
    std::memcpy(&right, inout + offset, sizeof right);
    right = Operation{}(left, right);
    std::memcpy(inout + offset, &right, sizeof right);
  }
}

}  // namespace

void combine(Bytes element, Bytes extent, const std::byte* in, std::byte* inout, std::size_t count) {
  switch (element) {
    case sizeof(double): return combine_as<double, std::plus<>>(extent, in, inout, count);
    case sizeof(unsigned): return combine_as<unsigned, std::plus<>>(extent, in, inout, count);
    default: return combine_as<std::byte, std::bit_xor<>>(extent, in, inout, count);
  }
}

Pattern::Pattern(Bytes element, Bytes extent)
    : element_(element), extent_(extent), cycles_(2 * period * extent) {
  std::minstd_rand random(period);
  for (std::size_t index = 0; index < period; ++index) {
    // Whole numbers this small add up exactly in any order, over millions of ranks.
    const auto whole = static_cast<unsigned>(random());
    const auto real = static_cast<double>(whole);
    const void* value = element == sizeof real ? static_cast<const void*>(&real) : &whole;
    std::memcpy(&cycles_[index * extent], value, element);
  }
  repeat_first_cycle();
}

std::size_t Pattern::phase_of(int sender, int receiver) {
  return static_cast<std::size_t>(sender) * 389 + static_cast<std::size_t>(receiver) * 37;
}

Pattern Pattern::reduced_over(int ranks) const {
  Pattern sum = *this;
  for (int rank = 1; rank < ranks; ++rank) {
    combine(element_, extent_, at(phase_of(rank)), sum.cycles_.data(), period);
  }
  sum.repeat_first_cycle();
  return sum;
}

void Pattern::repeat_first_cycle() {
  std::copy_n(cycles_.data(), period * extent_, &cycles_[period * extent_]);
}

void Pattern::write(std::byte* data, std::size_t count, std::size_t phase) const {
  for (std::size_t done = 0; done < count; done += period) {
    std::memcpy(data + done * extent_, at(phase), std::min(period, count - done) * extent_);
  }
}

bool Pattern::matches(const std::byte* data, std::size_t count, std::size_t phase) const {
  for (std::size_t done = 0; done < count; done += period) {
    if (std::memcmp(data + done * extent_, at(phase), std::min(period, count - done) * extent_) != 0) {
      return false;
    }
  }
  return true;
}

}  // namespace tutti::bench
