#include "coll_base/catalogue.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <sstream>

#include "cli/list.hpp"
#include "coll_base/rules/words.hpp"
#include "tests/support/job.hpp"

namespace tutti {
namespace {

using enum Collective;

/// Names in the order of their ids, from 1. A slash separates the names of one id in different versions.
using StockNames = std::vector<std::pair<Collective, std::string>>;

void expect_stock_names(StockName Algorithm::* component, const StockNames& table) {
  int listed = 0;
  for (const auto& [collective, names] : table) {
    std::istringstream ids(names);
    int id = 1;
    for (std::string versions; ids >> versions; ++id, ++listed) {
      std::istringstream spellings(versions);
      for (std::string name; std::getline(spellings, name, '/');) {
        SCOPED_TRACE(testing::Message() << name_of(collective) << ' ' << name);
        const Algorithm* named = find_algorithm(collective, Level::whole, normal_name(name));
        ASSERT_NE(named, nullptr);
        const std::span<const Algorithm> all = algorithms_of(collective);
        const auto numbered = std::find_if(
            all.begin(), all.end(), [&](const Algorithm& entry) { return (entry.*component).id == id; });
        ASSERT_NE(numbered, all.end());
        // Where tuned and libnbc mean different things by one name, the name is tuned's.
        const bool is_taken = component == &Algorithm::libnbc && named->tuned.id != 0;
        EXPECT_TRUE(named == &*numbered || (is_taken && numbered->libnbc.name == name));
      }
    }
  }
  for (const Collective collective : all_collectives) {
    for (const Algorithm& algorithm : algorithms_of(collective))
      listed -= (algorithm.*component).id != 0 ? 1 : 0;
  }
  EXPECT_EQ(listed, 0) << "the catalogue has ids that Open MPI lacks";
}

TEST(Catalogue, HasEveryNameAndIdOfTuned) {
  expect_stock_names(
      &Algorithm::tuned,
      {{allgather,
        "linear bruck/bruck-k-fanout recursive_doubling ring neighbor two_proc sparbit direct-messaging"},
       {allgatherv, "default bruck ring neighbor two_proc sparbit"},
       {allreduce,
        "basic_linear nonoverlapping recursive_doubling ring segmented_ring rabenseifner allgather_reduce"},
       {alltoall, "linear pairwise modified_bruck linear_sync two_proc"},
       {alltoallv, "basic_linear pairwise"},
       {barrier, "linear double_ring recursive_doubling bruck two_proc tree"},
       {bcast,
        "basic_linear chain pipeline split_binary_tree binary_tree binomial knomial scatter_allgather "
        "scatter_allgather_ring"},
       {exscan, "linear recursive_doubling"},
       {gather, "basic_linear binomial linear_sync"},
       {reduce, "linear chain pipeline binary binomial in-order_binary rabenseifner knomial"},
       {reduce_scatter, "non-overlapping recursive_halving ring butterfly"},
       {reduce_scatter_block, "basic_linear recursive_doubling recursive_halving butterfly"},
       {scan, "linear recursive_doubling"},
       {scatter, "basic_linear binomial linear_nb"}});
}

TEST(Catalogue, HasEveryNameAndIdOfLibnbc) {
  expect_stock_names(&Algorithm::libnbc, {{allgather, "linear recursive_doubling"},
                                          {allreduce, "ring binomial rabenseifner recursive_doubling"},
                                          {alltoall, "linear pairwise binomial"},
                                          {alltoallv, "linear pairwise"},
                                          {alltoallw, "linear pairwise"},
                                          {bcast, "linear binomial chain knomial"},
                                          {exscan, "linear recursive_doubling"},
                                          {reduce, "chain binomial rabenseifner"},
                                          {scan, "linear recursive_doubling"}});
}

TEST(Catalogue, EveryGlobalCollectiveHasShmHanAndStock) {
  for (const Collective collective : global_collectives) {
    SCOPED_TRACE(name_of(collective));
    for (const std::string_view name : {"shm", "han", "stock"}) {
      EXPECT_NE(find_algorithm(collective, Level::whole, name), nullptr) << name;
    }
    for (const Level stage : {Level::intra, Level::inter}) {
      EXPECT_EQ(find_algorithm(collective, stage, "han"), nullptr);
      EXPECT_EQ(find_algorithm(collective, stage, "stock"), nullptr);
    }
  }
}

void expect_well_formed(const Algorithm& algorithm) {
  EXPECT_FALSE(algorithm.summary.empty());
  std::vector<std::string_view> names = algorithm.aliases;
  names.push_back(algorithm.name);
  for (const std::string_view name : names) {
    EXPECT_EQ(normal_name(name), name);
    for (const Level level : all_levels) {
      if (!algorithm.levels.contains(level)) continue;
      EXPECT_EQ(find_algorithm(algorithm.collective, level, name), &algorithm) << name << " is taken";
    }
  }
  for (const ParameterSpec& spec : algorithm.parameters) {
    EXPECT_EQ(algorithm.find(spec.parameter), &spec) << name_of(spec.parameter) << " is declared twice";
    EXPECT_EQ(std::clamp(spec.preset, spec.least, spec.most), spec.preset);
    EXPECT_FALSE(spec.meaning.empty());
  }
}

TEST(Catalogue, EntriesAreWellFormed) {
  for (const Collective collective : all_collectives) {
    for (const Algorithm& algorithm : algorithms_of(collective)) {
      SCOPED_TRACE(testing::Message() << name_of(collective) << ' ' << algorithm.name);
      EXPECT_EQ(algorithm.collective, collective);
      expect_well_formed(algorithm);
    }
  }
}

TEST(Catalogue, TheManualsPageIsCurrent) {
  EXPECT_TRUE(test::read_file(test::source_file("docs/algorithms.md")) ==
              cli::catalogue_markdown(all_collectives))
      << "run 'make algorithms-page'";
}

}  // namespace
}  // namespace tutti
