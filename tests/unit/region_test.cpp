#include "coll_base/region.hpp"

#include <gtest/gtest.h>

#include <format>

#include "coll_base/rules/rule.hpp"

namespace tutti {
namespace {

using enum Buffer;

/// Offsets and sizes: "0+4 10+2".
std::string spell(const Region& region) {
  std::string text;
  for (const Range& range : region.ranges())
    text += std::format("{}{}+{}", text.empty() ? "" : " ", range.offset, range.size);
  return text;
}

Region scattered() {
  Region region(input, 0, 4);
  region.append(Range{input, 10, 2});
  region.append(Range{input, -8, 3});
  return region;
}

TEST(Region, MergesRangesThatContinueEachOther) {
  Region region;
  region.append(Range{input, 4, 4});
  region.append(Range{output, 99, 0});
  region.append(Range{input, 8, 2});
  EXPECT_EQ(region, Region(input, 4, 6));
  region.append(Range{output, 10, 1});
  region.append(Range{output, 11, 1});
  EXPECT_EQ(spell(region), "4+6 10+2");
  EXPECT_EQ(region.size(), 8);
}

TEST(Region, SlicesAreCutShortAtItsEnd) {
  EXPECT_EQ(spell(Region(input, 10, 8).slice(6, unbounded)), "16+2");
  EXPECT_TRUE(Region(input, 10, 8).slice(9, 1).empty());
  EXPECT_EQ(spell(scattered().slice(3, 4)), "3+1 10+2 -8+1");
  EXPECT_EQ(spell(scattered().slice(5, unbounded)), "11+1 -8+3");
  EXPECT_EQ(scattered().slice(4, 2), Region(input, 10, 2));
  EXPECT_TRUE(scattered().slice(9, 1).empty());
}

TEST(Region, CopiesAreEqualAndIndependent) {
  const Region original = scattered();
  Region copy = original;
  EXPECT_EQ(copy, original);
  copy.append(Range{input, -5, 1});
  EXPECT_NE(copy, original);
  EXPECT_EQ(spell(original), "0+4 10+2 -8+3");
  EXPECT_NE(original, Region(input, 0, original.size()));
  EXPECT_EQ(Region(input, 3, 0), Region(output, 7, 0));
}

TEST(Cutter, HandsOutEachByteOnce) {
  const Region region = scattered();
  Cutter cutter(region);
  EXPECT_EQ(spell(cutter.take(5)), "0+4 10+1");
  EXPECT_EQ(cutter.take_range(3), (Range{input, 11, 1}));
  EXPECT_EQ(spell(cutter.take(100)), "-8+3");
  EXPECT_TRUE(cutter.take(1).empty());
}

TEST(Blocks, AreAsEvenAsWholeElementsAllow) {
  const Blocks blocks(Region(input, 100, 40), 4, 4);
  EXPECT_EQ(spell(blocks[1]), "112+12");
  EXPECT_EQ(spell(blocks[2]), "124+8");
  EXPECT_EQ(blocks[-1], blocks[3]);
  EXPECT_EQ(blocks.largest(), 12);
  EXPECT_EQ(spell(blocks.span(3, 3)), "132+8 100+24");
  EXPECT_EQ(spell(blocks.all()), "100+40");
  EXPECT_TRUE(Blocks(Region(input, 0, 8), 4, 4)[2].empty());
}

TEST(Blocks, WithAStrideLeaveGaps) {
  const Blocks blocks(Range{output, 2, 3}, 3, 10);
  EXPECT_EQ(spell(blocks.span(2, 3)), "22+3 2+3 12+3");
  EXPECT_EQ(spell(blocks.laid_over(Region(scratch, 50, 9))[2]), "56+3");
}

TEST(Blocks, OfAUserGiveTheSamePartOfEach) {
  const std::array<Block, 3> users{{{40, 10}, {-8, 5}, {0, 2}}};
  const Blocks blocks(Range{input, 4, 4}, users);
  EXPECT_EQ(spell(blocks.all()), "44+4 -4+1");
  EXPECT_TRUE(blocks[2].empty());
  EXPECT_EQ(blocks.largest(), 4);
  EXPECT_EQ(spell(blocks.laid_over(scattered())[1]), "10+1");
}

}  // namespace
}  // namespace tutti
