#include "coll_base/recycler.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

namespace tutti {
namespace {

/// Fills the loan, so that a sanitizer sees one that is too short.
void* borrow(std::size_t size) {
  auto* const memory = static_cast<std::byte*>(Recycler::lend(size));
  std::ranges::fill_n(memory, static_cast<std::ptrdiff_t>(size + Recycler::slack), std::byte{0xff});
  return memory;
}

TEST(Recycler, ServesEverySmallerSizeFromWhatCameBack) {
  const Recycler recycler;
  void* const first = borrow(3000);
  Recycler::take_back(first);
  for (const std::size_t size : {0, 1, 256, 257, 2049, 3000, 4096}) {
    void* const next = borrow(size);
    EXPECT_EQ(next, first) << size;
    Recycler::take_back(next);
  }
  void* const larger = borrow(4097);
  EXPECT_NE(larger, first);
  Recycler::take_back(larger);
}

TEST(Recycler, LendsNothingTwiceAndNeedsNoMoreTheSecondTime) {
  const Recycler recycler;
  const auto borrow_many = [] {
    std::set<void*> loans;
    for (std::size_t loan = 0; loan < 100; ++loan) loans.insert(borrow(loan * 77));
    for (void* const loan : loans) Recycler::take_back(loan);
    return loans;
  };
  const std::set<void*> first = borrow_many();
  EXPECT_EQ(first.size(), 100);
  EXPECT_EQ(borrow_many(), first);
}

TEST(Recycler, KeepsNoHugeLoan) {
  const Recycler recycler;
  void* const small = borrow(1 << 20);
  Recycler::take_back(small);
  Recycler::take_back(Recycler::lend(100 << 20));
  void* const again = borrow(1 << 20);
  EXPECT_EQ(again, small);
  Recycler::take_back(again);
}

TEST(Recycler, ListsMayBeOlderOrYoungerThanIt) {
  List<int> older(3, 1);
  List<int> younger;
  {
    const Recycler recycler;
    older.resize(1000, 1);
    younger.assign(60, 2);
  }
  younger.resize(1000, 2);
  EXPECT_EQ(older, List<int>(1000, 1));
  EXPECT_EQ(younger, List<int>(1000, 2));
}

}  // namespace
}  // namespace tutti
