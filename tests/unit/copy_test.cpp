#include "host/copy.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

namespace tutti {
namespace {

TEST(Copy, WritesJustItsBytesAtAnyDistanceWithinAPage) {
  constexpr std::size_t half = 512 << 10;
  for (const std::size_t size : {0, 1, 2048, 2049, 4096, 10'001, 128 << 10, 300'000}) {
    for (const int ahead : {-16, 0, 1, 16, 31, 32}) {
      std::vector<std::uint8_t> bytes(2 * half);
      for (std::size_t at = 0; at < size; ++at) bytes[at] = 1 + at % 251;
      std::vector<std::uint8_t> expected = bytes;
      std::copy_n(bytes.data(), size, &expected[half + ahead]);
      EXPECT_EQ(tutti_string_copy_crawls(&bytes[half + ahead], bytes.data()), ahead > 0 && ahead < 32);
      tutti_copy(&bytes[half + ahead], bytes.data(), size);
      EXPECT_TRUE(bytes == expected) << size << " bytes, " << ahead << " ahead";
    }
  }
}

}  // namespace
}  // namespace tutti
