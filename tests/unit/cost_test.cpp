// Counts and times against the textbook formulas.
#include "verify/cost.hpp"

#include <gtest/gtest.h>

#include <ranges>

#include "tests/unit/decided.hpp"

namespace tutti {
namespace {

Cost cost(std::string_view rules, const Shape& shape, Bytes bytes,
          std::uint64_t budget = default_step_budget) {
  return cost_of(layout_of(shape), test::Decided(rules, shape, {.bytes = bytes}).workload, budget);
}

std::pair<std::uint64_t, Bytes> pair_of(const Traffic& traffic) { return {traffic.messages, traffic.bytes}; }
std::pair<std::uint64_t, Bytes> messages_of(std::uint64_t count, Bytes each) { return {count, count * each}; }

TEST(Cost, OfABinomialBroadcast) {
  const Cost found = cost("bcast -> binomial segment=0", {4, 4, 16}, 1000);
  EXPECT_EQ(found.rounds, (Rounds{2, 2}));
  EXPECT_EQ(pair_of(found.between_nodes), messages_of(3, 1000));
  EXPECT_EQ(pair_of(found.on_node), messages_of(12, 1000));
  EXPECT_EQ(pair_of(found.busiest_rank), messages_of(4, 1000));
  EXPECT_EQ(pair_of(found.busiest_link), messages_of(2, 1000));
  EXPECT_FALSE(found.sampled);
}

TEST(Cost, OfARingDependsOnThePlacement) {
  constexpr std::string_view ring = "allreduce -> ring segment=0";
  EXPECT_EQ(pair_of(cost(ring, {4, 2, 8}, 800).busiest_link), messages_of(14, 100));
  const Cost round_robin = cost(ring, {4, 2, 8, false}, 800);
  EXPECT_EQ(pair_of(round_robin.busiest_link), messages_of(28, 100));
  EXPECT_EQ(round_robin.rounds, (Rounds{14, 0}));
}

TEST(Cost, CountsEverySegment) {
  const Cost found = cost("bcast -> pipeline segment=1K", {3, 1, 3}, 10'000);
  EXPECT_EQ(found.segments, 10);
  EXPECT_EQ(found.between_nodes.messages, 20);
  EXPECT_EQ(found.between_nodes.bytes, 20'000);
}

TEST(Cost, OfHanHasEachByteEnterANodeOnce) {
  const Cost found =
      cost("bcast -> han lanes=1; bcast level=inter -> binomial segment=0", {5, 3, 13, false}, 1000);
  EXPECT_EQ(pair_of(found.between_nodes), messages_of(4, 1000));
  EXPECT_EQ(pair_of(found.on_node), messages_of(8, 1000));
}

TEST(Cost, CountsTheAnnouncementOfABroadcast) {
  const Cost found = cost("bcast -> binomial segment=0 announce=1", {4, 1, 4}, 1000);
  EXPECT_EQ(found.between_nodes.messages, 6);
  EXPECT_EQ(found.between_nodes.bytes, 3 * (1000 + 8));
}

TEST(Cost, OfANeighbourhoodCallIsThatOfARing) {
  // Three edges cross each of the two borders, in both directions.
  const Cost found = cost("neighbor_alltoall -> linear", {2, 8, 16}, 100);
  EXPECT_EQ(pair_of(found.between_nodes), messages_of(12, 100));
  EXPECT_EQ(pair_of(found.on_node), messages_of(52, 100));
}

TEST(Cost, OfBundlesIsWhatTheyHoldAndNotTheirRoom) {
  const Cost found = cost("alltoallv -> han lanes=1", {3, 4, 12}, 10);
  EXPECT_EQ(pair_of(found.between_nodes), messages_of(6, size_of_labels(16) + 160));
  EXPECT_EQ(pair_of(found.busiest_link), messages_of(2, size_of_labels(16) + 160));
  EXPECT_EQ(found.rounds, (Rounds{1, 2}));
}

TEST(Cost, OfTooManyBundlesIsThatOfEqualBlocks) {
  for (const std::string collective : {"alltoallv", "alltoallw", "gatherv", "scatterv"}) {
    for (const Bytes bytes : {10, 10'000}) {
      const Cost whole = cost(collective + " -> han", {8, 4, 32}, bytes);
      const Cost sampled = cost(collective + " -> han", {8, 4, 32}, bytes, 300);
      EXPECT_TRUE(sampled.sampled);
      const std::uint64_t blocks = (collective.starts_with("alltoall") ? 32 : 1) * 28;
      const std::uint64_t bundles = (collective.starts_with("alltoall") ? 8 : 1) * 7;
      EXPECT_EQ(sampled.between_nodes.bytes, blocks * bytes) << collective;
      EXPECT_EQ(sampled.between_nodes.messages, bytes == 10 ? bundles : blocks) << collective;
      EXPECT_EQ(whole.between_nodes.bytes, blocks * (bytes + sizeof(Label)) + bundles * size_of_labels(0));
    }
  }
}

/// In an alltoallv, with the default rules unless others are given.
std::uint64_t most_labels_of_a_rank(const Shape& shape, std::uint64_t block_seed,
                                    const std::string& rules = "") {
  const LoadedRules loaded = load_inline_rules(rules, "test");
  const Workload workload{.collective = Collective::alltoallv,
                          .decision = Selector({&loaded.rules}, shape).decide({Collective::alltoallv}),
                          .bytes = 100,
                          .block_seed = block_seed};
  return std::ranges::max(all_scripts(layout_of(shape), workload, unbounded).value() |
                          std::views::transform(&Script::labels));
}

// A rank writes and reads a label for each of its own blocks, and so does a leader on the way out and in.
TEST(Labels, AreSpreadOverTheRanksOfANode) {
  constexpr Shape shape{32, 16, 512};
  const std::uint64_t dense = most_labels_of_a_rank(shape, 0);
  EXPECT_GT(dense, shape.ranks);
  EXPECT_LE(dense, 7 * shape.ranks);
  EXPECT_GT(most_labels_of_a_rank(shape, 0, "alltoallv -> han lanes=1"), shape.ranks * shape.ppn);

  constexpr std::uint64_t seven_eighths_empty = 15;
  EXPECT_LE(most_labels_of_a_rank(shape, seven_eighths_empty), dense / 6);
}

TEST(Cost, OfNoBytesIsNothing) { EXPECT_EQ(cost("bcast -> binomial", {4, 4, 16}, 0).on_node.messages, 0); }

TEST(Cost, FromASampleIsExactWhereRanksAreAlike) {
  const Shape shape{50, 4, 200};
  const Cost whole = cost("alltoall -> pairwise", shape, 10);
  const Cost sampled = cost("alltoall -> pairwise", shape, 10, 1000);
  EXPECT_TRUE(sampled.sampled);
  EXPECT_EQ(sampled.rounds, std::nullopt);
  EXPECT_EQ(pair_of(whole.between_nodes), messages_of(std::uint64_t{200} * 196, 10));
  EXPECT_EQ(pair_of(sampled.between_nodes), pair_of(whole.between_nodes));
  EXPECT_EQ(pair_of(sampled.busiest_link), pair_of(whole.busiest_link));
}

std::optional<double> seconds(std::string_view rules, const Shape& shape, Bytes bytes,
                              std::uint64_t budget = default_step_budget) {
  constexpr double free = 1e30;
  const Machine links_only{.link_latency = 1e-6,
                           .link_bandwidth = 1e9,
                           .link_gap = 0,
                           .message_overhead = 0,
                           .eager_limit = unbounded,
                           .copy_bandwidth = free,
                           .reduce_bandwidth = free,
                           .memory_bandwidth = free};
  return estimate_seconds(layout_of(shape), test::Decided(rules, shape, {.bytes = bytes}).workload,
                          links_only, budget);
}

TEST(Estimate, OfRecursiveDoublingIsLatencyAndBytesForEachRound) {
  EXPECT_NEAR(*seconds("allreduce -> recursive_doubling", {8, 1, 8}, 1000), 3 * (1e-6 + 1e-6), 1e-12);
}

TEST(Estimate, HasANodesRanksShareItsLink) {
  EXPECT_NEAR(*seconds("alltoall -> linear", {2, 4, 8}, 100'000), 1e-6 + 16 * 1e-4, 1e-12);
}

TEST(Estimate, ExtendsALongPipeline) {
  EXPECT_NEAR(*seconds("bcast -> pipeline segment=64K", {4, 1, 4}, Bytes{1} << 30),
              3e-6 + (16384 + 2) * 65536e-9, 1e-9);
}

TEST(Estimate, HasTheAnnouncementRunFirst) {
  EXPECT_NEAR(*seconds("bcast -> binomial announce=1", {2, 1, 2}, 1000), 2e-6 + 1008e-9, 1e-12);
}

double seconds_on(const Machine& machine, std::string_view rules, const Shape& shape, Bytes bytes) {
  return estimate_seconds(layout_of(shape), test::Decided(rules, shape, {.bytes = bytes}).workload, machine)
      .value();
}

TEST(Estimate, HasAllNodesShareASlowSwitch) {
  EXPECT_NEAR(seconds_on({.switch_gap = 1}, "alltoall -> linear", {4, 1, 4}, 8), 12, 1e-3);
}

TEST(Estimate, OfSharedMemoryCountsItsCopies) {
  const auto copies = [](std::string_view rules) {
    constexpr Bytes bytes = 1 << 20;
    return seconds_on({.copy_bandwidth = bytes}, rules, {1, 8, 8}, bytes);
  };
  EXPECT_NEAR(copies("bcast -> shm segment=0"), 2, 1e-3);
  EXPECT_NEAR(copies("bcast -> shm segment=256K"), 1.25, 1e-3);
  EXPECT_NEAR(copies("bcast -> shm segment=0 single_copy=1K"), 1, 1e-3);
}

TEST(Estimate, GivesUpPastItsBudget) {
  EXPECT_EQ(seconds("alltoall -> pairwise", {100, 1, 100}, 8, 1000), std::nullopt);
}

}  // namespace
}  // namespace tutti
