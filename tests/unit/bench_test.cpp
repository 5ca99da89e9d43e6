#include <gtest/gtest.h>

#include <ranges>
#include <set>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "cli/bench/results.hpp"
#include "cli/bench/selection.hpp"
#include "cli/bench/workload.hpp"

namespace tutti::bench {
namespace {

using Words = std::vector<std::string>;
using Sizes = std::vector<Bytes>;
using enum Collective;

TEST(BenchSelection, RangesIncludeBothEndsAndMixWithOddSizes) {
  EXPECT_EQ(sizes_from(Words{"8..1K", "13", "64"}, 8), (Sizes{8, 13, 64, 512, 1024}));
  EXPECT_EQ(sizes_from(Words{"0..4"}, 2), (Sizes{0, 1, 2, 4}));
  EXPECT_EQ(sizes_from(Words{"1..9223372036854775807"}, 1 << 20).size(), 5);
}

TEST(BenchSelection, RefusesWhatIsNoSize) {
  for (const char* word : {"", "8..", "..8", "1K..8", "-1", "1.5M", "8Q", "1..2..3"}) {
    EXPECT_THROW(sizes_from(Words{word}, 2), std::invalid_argument) << word;
  }
}

TEST(BenchSelection, ANameMayFixTheMode) {
  const std::array modes{Mode::blocking};
  EXPECT_EQ(calls_from(Words{"IBcast", "reduce-scatter", "scan_init", "ibcast"}, modes),
            (std::vector<CallKind>{
                {bcast, Mode::nonblocking}, {reduce_scatter, Mode::blocking}, {scan, Mode::persistent}}));
  EXPECT_EQ(cells_of(calls_from({}, all_modes), Sizes{8, 64}).size(), (21 * 2 + 1) * 3);
  EXPECT_THROW(calls_from(Words{"alreduce"}, modes), std::invalid_argument);
}

TEST(BenchCell, LeavesOutWhatMemoryOrAnIntCannotHold) {
  constexpr Bytes mib = 1 << 20;
  constexpr Bytes plenty = Bytes{1} << 50;
  EXPECT_TRUE(fits({allreduce, Mode::blocking, 128 * mib}, {}, 16, 256 * mib));
  EXPECT_FALSE(fits({allreduce, Mode::blocking, 128 * mib}, {.strided = true}, 16, 256 * mib));
  EXPECT_FALSE(fits({allreduce, Mode::nonblocking, 128 * mib}, {.outstanding = 2}, 16, 256 * mib));
  EXPECT_FALSE(fits({alltoall, Mode::blocking, 16 * mib}, {}, 16, 256 * mib));
  EXPECT_TRUE(fits({alltoallv, Mode::blocking, 128 * mib}, {}, 16, plenty));
  EXPECT_FALSE(fits({alltoallw, Mode::blocking, 128 * mib}, {}, 16, plenty));
  EXPECT_FALSE(fits({bcast, Mode::blocking, 2048 * mib + 1}, {}, 2, plenty));
}

/// Two ranks' allreduce, carried out by the test.
class TwoRanks : public testing::TestWithParam<Bytes> {
 protected:
  void reduce_into_first() {
    for (std::size_t index = 0; index < first.calls().size(); ++index) {
      const CallBuffers& call = first.calls()[index];
      std::copy_n(call.send, call.sizes->own * first.extent(), call.receive);
      combine(first.element(), first.extent(), second.calls()[index].send, call.receive, call.sizes->own);
    }
  }
  void rewrite() {
    first.rewrite();
    second.rewrite();
  }

  std::array<Memory, 2> memory;
  Workload first{{allreduce, Mode::blocking, GetParam()}, {.strided = true}, 0, 2, memory[0]};
  Workload second{{allreduce, Mode::blocking, GetParam()}, {.strided = true}, 1, 2, memory[1]};
};

TEST_P(TwoRanks, AStaleResultIsWrong) {
  rewrite();
  reduce_into_first();
  EXPECT_TRUE(first.results_are_right());
  rewrite();
  EXPECT_FALSE(first.results_are_right());
}

TEST_P(TwoRanks, OneWrongBitIsFoundInTheDataAndInTheHoles) {
  const Bytes last = (first.calls()[0].sizes->own - 1) * first.extent();
  for (const Bytes offset : {Bytes{0}, last, last + first.element()}) {
    rewrite();
    reduce_into_first();
    first.calls().back().receive[offset] ^= std::byte{1};
    EXPECT_FALSE(first.results_are_right()) << offset;
  }
}

INSTANTIATE_TEST_SUITE_P(BenchWorkload, TwoRanks, testing::Values(8, 12, 4099, 100'000));

TEST(BenchWorkload, UnevenBlocksKeepTheMeanAndAgreeAtBothEnds) {
  Memory memory;
  const auto counts = [&memory](Collective collective, int rank) {
    return Workload({collective, Mode::blocking, 32}, {.uneven = true}, rank, 3, memory)
        .calls()[0]
        .sizes->counts;
  };
  EXPECT_EQ(counts(allgatherv, 1), (std::vector{6, 2, 4}));
  for (int from = 0; from < 3; ++from) {
    for (int to = 0; to < 3; ++to) EXPECT_EQ(counts(alltoallv, from)[to], counts(alltoallv, to)[from]);
  }
}

TEST(BenchWorkload, SizesVaryWithTheCallTheDrawAndTheSeedAlone) {
  Memory memory;
  const auto counts = [&](Collective collective, std::uint64_t seed, std::uint64_t draw, int rank = 0) {
    Workload workload({collective, Mode::blocking, 4096}, {.varies = true, .seed = seed}, rank, 3, memory);
    workload.draw_sizes(draw);
    std::vector<std::vector<int>> of_calls;
    for (const CallBuffers& call : workload.calls()) of_calls.push_back(call.sizes->counts);
    return of_calls;
  };
  const auto drawn = counts(gatherv, 1, 1);
  EXPECT_EQ(drawn, counts(gatherv, 1, 1, 2));
  EXPECT_NE(drawn, counts(gatherv, 2, 1));
  EXPECT_NE(drawn, counts(gatherv, 1, 2));
  EXPECT_EQ(std::set(drawn.begin(), drawn.end()).size(), drawn.size());
  for (const int count : drawn | std::views::join) EXPECT_TRUE(count >= 256 && count <= 768) << count;

  EXPECT_NE(drawn[0][0], drawn[0][1]);
  const auto regular = counts(gather, 1, 1);
  EXPECT_EQ(regular[0], std::vector(3, regular[0][0]));
  EXPECT_EQ(counts(alltoallv, 1, 1, 0)[0][2], counts(alltoallv, 1, 1, 2)[0][0]);
}

TEST(BenchResults, TheRatioSurvivesDriftAndAnOutlier) {
  const std::array timings{Timing{{2e-6, 2e-6, 6e-6, 6e-6, 2e-6}}, Timing{{1e-6, 1e-6, 3e-6, 3e-6, 90e-6}}};
  const Row row = summarise({}, timings);
  EXPECT_DOUBLE_EQ(row.figures[0].ratio, 1);
  EXPECT_DOUBLE_EQ(row.figures[1].ratio, 2);
  EXPECT_DOUBLE_EQ(row.figures[1].median_us, 3);
  EXPECT_DOUBLE_EQ(row.figures[1].lower_quartile_us, 1);
}

Results two_rows() {
  const auto row = [](Bytes bytes, double ratio, bool is_right) {
    return Row{
        {bcast, Mode::nonblocking, bytes}, 5, {{8, 7, 9, 1, true}, {8 / ratio, 1, 1, ratio, is_right}}};
  };
  return {
      "MPI", {2, 4, 8}, {"stock", "bcast,reduce -> chain # \"x\""}, {row(8, 2, true), row(4096, 8, false)}};
}

TEST(BenchResults, RulesStayOneFieldInCsvAndJson) {
  const std::string csv = printer_for(Format::csv).whole(two_rows());
  EXPECT_NE(csv.find("bcast,nonblocking,8,2,4,8,\"bcast,reduce -> chain # \"\"x\"\"\",5,4,1,1,2,true\n"),
            std::string::npos)
      << csv;
  const std::string json = printer_for(Format::json).whole(two_rows());
  EXPECT_NE(json.find(R"("bcast,reduce -> chain # \"x\"")"), std::string::npos) << json;
}

TEST(BenchResults, TheTableShowsMeansAndWrongResults) {
  const std::string table = printer_for(Format::table).whole(two_rows());
  EXPECT_NE(table.find("WRONG RESULT"), std::string::npos) << table;
  EXPECT_NE(table.find("4.00x", table.find("Geometric means")), std::string::npos) << table;
}

}  // namespace
}  // namespace tutti::bench
