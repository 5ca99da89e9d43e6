#include "coll_base/layout.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>

#include "verify/workload.hpp"

namespace tutti {
namespace {

void expect_agrees_with_lists(const std::vector<std::uint32_t>& node_ids) {
  std::map<std::uint32_t, int> number_of;
  std::vector<std::vector<int>> members;
  const Layout layout(node_ids);
  for (int rank = 0; rank < std::ssize(node_ids); ++rank) {
    const int node = number_of.try_emplace(node_ids[rank], members.size()).first->second;
    members.resize(number_of.size());
    const Seat seat = layout.seat_of(rank);
    ASSERT_EQ(seat.node, node);
    ASSERT_EQ(seat.index, std::ssize(members[node]));
    ASSERT_EQ(layout.member(node, seat.index), rank);
    members[node].push_back(rank);
  }
  Shape shape{static_cast<int>(members.size()), 0, static_cast<int>(node_ids.size())};
  int fewest = shape.ranks;
  for (int node = 0; node < shape.nodes; ++node) {
    const auto count = static_cast<int>(members[node].size());
    ASSERT_EQ(layout.ranks_on(node), count);
    shape.ppn = std::max(shape.ppn, count);
    fewest = std::min(fewest, count);
    shape.consecutive = shape.consecutive && members[node].back() - members[node].front() == count - 1;
  }
  EXPECT_EQ(layout.shape(), shape);
  EXPECT_EQ(layout.fewest_on_a_node(), fewest);
}

TEST(Layout, AgreesWithPlainListsOnRandomPlacements) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 500; ++trial) {
    std::vector<std::uint32_t> node_ids(1 + random() % 100);
    const auto nodes = 1 + random() % 20;
    // Sparse ids fall in different words of the bitmap.
    for (std::uint32_t& id : node_ids) id = random() % nodes * (1 + trial % 70);
    if (trial % 3 == 0) std::sort(node_ids.rbegin(), node_ids.rend());
    expect_agrees_with_lists(node_ids);
  }
}

TEST(Layout, TellsApartNodesThatAgreeInTheirLow16Bits) {
  constexpr std::uint32_t nodes = 70'000;
  std::vector<std::uint32_t> node_ids(std::size_t{2} * nodes);
  for (std::uint32_t rank = 0; rank < node_ids.size(); ++rank) node_ids[rank] = rank % nodes;
  expect_agrees_with_lists(node_ids);
}

TEST(Layout, TakesAtMostEightBytesARank) {
  constexpr int ranks = 100'000;
  for (const int ppn : {1, 2, 4, 32}) {
    for (const bool consecutive : {true, false}) {
      // The table of node starts has one entry more than there are nodes.
      EXPECT_LE(layout_of({ranks / ppn, ppn, ranks, consecutive}).memory_bytes(), 8 * ranks + sizeof(int));
    }
  }
}

TEST(Layout, IsMadeForEveryShapeThatCanExist) {
  for (int nodes = 1; nodes <= 5; ++nodes) {
    for (int ppn = 1; ppn <= 5; ++ppn) {
      for (int ranks = 0; ranks <= 26; ++ranks) {
        const Shape shape{nodes, ppn, ranks};
        if (ranks >= ppn + nodes - 1 && ranks <= ppn * nodes) {
          EXPECT_EQ(layout_of(shape).shape(), shape);
        } else {
          EXPECT_THROW(layout_of(shape), std::invalid_argument);
        }
      }
    }
  }
}

}  // namespace
}  // namespace tutti
