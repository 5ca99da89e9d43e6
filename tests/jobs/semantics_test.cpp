// Runs mpi_suite on a range of layouts.

#include <algorithm>
#include <filesystem>
#include <format>

#include "coll_base/catalogue.hpp"
#include "tests/jobs/programs.hpp"

namespace tutti::test {
namespace {

constexpr const char* semantics =
    "Data.*:Reuse.*:Requests.*:Communicators.*:Libraries.*:OneRank.*:Neighbours.*";

struct Setting {
  std::string name;
  Placement placement;
  std::map<std::string, std::string> mca{};
};

std::ostream& operator<<(std::ostream& stream, const Setting& setting) { return stream << setting.name; }

const auto only_flat = with_rules("* -> ring segment=20K; * -> linear");

const Setting one_rank{"OneRank", one_host(1)};
const Setting two_ranks{"TwoRanks", one_host(2)};
const Setting five_ranks{"FiveRanks", one_host(5)};
const Setting three_ranks{"ThreeRanks", one_host(3)};
const Setting six_in_little_memory{"SixInLittleMemory", one_host(6), {{"coll_tutti_shared_memory", "256K"}}};
const Setting eight_ranks{"EightRanks", one_host(8)};
const Setting tcp_only{"TcpOnly", one_host(3), {{"btl", "self,tcp"}}};
const Setting no_shared_memory{"NoSharedMemory", one_host(3), {{"coll_tutti_shared_memory", "0"}}};
const Setting two_by_two{"TwoByTwo", blocks(2, 2)};
const Setting one_on_each_host{"OneOnEachHost", blocks(3, 1)};
const Setting uneven_round_robin{"UnevenRoundRobin", {1, 2, 3, 1, 2, 1}};
const Setting uneven_blocks{"UnevenBlocks", {1, 1, 2, 2, 2}};
const Setting mirrored{"Mirrored", {1, 2, 2, 1}};
const Setting flat{"Flat", one_host(4), {only_flat}};
const Setting flat_on_hosts{"FlatOnHosts", {1, 2, 1, 1, 2}, {only_flat}};

class InSetting : public testing::TestWithParam<Setting> {
 protected:
  void SetUp() override {
    if (GetParam().placement[0] != 0 && !has_test_hosts()) GTEST_SKIP() << needs_test_hosts;
  }

  static void expect_success(std::vector<std::string> command,
                             std::chrono::seconds limit = std::chrono::minutes(10)) {
    Job job{.placement = GetParam().placement, .command = std::move(command), .mca = GetParam().mca};
    job.mca.emplace("coll_tutti_strict", "1");
    job.limit = limit;  // the suite has a watchdog for each case
    const Outcome outcome = run(job);
    EXPECT_TRUE(outcome.succeeded());
    EXPECT_TRUE(outcome.never_says("tutti:"));
  }

  /// Each setting draws other cases.
  static std::string own_seed() {
    const std::string& name = GetParam().name;
    return std::format("--seed={}", name.size() * 10 + GetParam().placement.size());
  }
};

std::string name_of_setting(const testing::TestParamInfo<Setting>& tested) { return tested.param.name; }

class Matrix : public InSetting {};

TEST_P(Matrix, EveryAlgorithmIsRight) {
  // Flat algorithms do not see the hosts, and run faster on one. They also serve as han's inter stage.
  const char* filter = GetParam().placement[0] == 0 ? "Matrix/whole/*" : "Matrix/int*:Matrix/whole/*.han";
  expect_success(suite(filter, {own_seed(), "--cases=6"}));
}

INSTANTIATE_TEST_SUITE_P(On, Matrix,
                         testing::Values(two_ranks, five_ranks, eight_ranks, three_ranks,
                                         six_in_little_memory, two_by_two, uneven_round_robin, uneven_blocks),
                         name_of_setting);

class Semantics : public InSetting {};

TEST_P(Semantics, Hold) { expect_success(suite(std::string(semantics) + ":Finalize.*", {own_seed()})); }

INSTANTIATE_TEST_SUITE_P(On, Semantics,
                         testing::Values(one_rank, two_ranks, eight_ranks, tcp_only, no_shared_memory,
                                         one_on_each_host, mirrored, uneven_blocks, flat, flat_on_hosts),
                         name_of_setting);

class LongMessages : public InSetting {};

TEST_P(LongMessages, ArriveWholeInLittleMemory) { expect_success(suite("Long.*", {own_seed()})); }

INSTANTIATE_TEST_SUITE_P(On, LongMessages, testing::Values(two_ranks, no_shared_memory, two_by_two),
                         name_of_setting);

TEST(LargeCounts, AreServed) {
  if (open_mpi_major_version() < 6) GTEST_SKIP() << "large counts need Open MPI 6";
  const Outcome job = run({.command = suite("LargeCounts.*"), .mca = {traced}});
  EXPECT_TRUE(job.succeeded());
  EXPECT_TRUE(job.says("bytes=2147483653"));
}

class Devices : public InSetting {};

TEST_P(Devices, AreNeverTouchedByTheProcessor) {
  if (open_mpi_major_version() < 5) GTEST_SKIP() << "the stand-in needs Open MPI 5's accelerator interface";
  expect_success(suite("Devices.*", {own_seed()}));
}

INSTANTIATE_TEST_SUITE_P(On, Devices, testing::Values(three_ranks, two_by_two), name_of_setting);

class Applications : public InSetting {};

TEST_P(Applications, Soak) { expect_success(suite("Soak.*", {own_seed(), "--soak-calls=2000"})); }

TEST_P(Applications, WithThreads) { expect_success(suite("Threads.*:Requests.*", {"--threads"})); }

TEST_P(Applications, InFortran) {
  if (!std::filesystem::exists(built("fortran_calls"))) GTEST_SKIP() << "needs mpifort";
  expect_success({built("fortran_calls")});
}

TEST_P(Applications, InASession) {
  if (open_mpi_major_version() < 5) GTEST_SKIP() << "sessions need Open MPI 5";
  expect_success(suite("Data.EachKindOfCall:Requests.*:Soak.*", {"--session", "--soak-calls=200"}));
}

TEST_P(Applications, WithThousandsOfCommunicators) { expect_success(suite("Scale.FiveThousand*")); }

INSTANTIATE_TEST_SUITE_P(On, Applications, testing::Values(five_ranks, uneven_round_robin, flat_on_hosts),
                         name_of_setting);

using MatrixCoverage = OnTestHosts;

/// The matrix would prove nothing if its rules were not the ones in use.
TEST_F(MatrixCoverage, ReachesEveryEntryOfTheCatalogue) {
  Outcome both{.command = "the matrix on one host and on two"};
  for (const Placement& placement : {one_host(2), blocks(2, 2)}) {
    const Outcome job =
        run({.placement = placement, .command = suite("Matrix/*", {"--case=0"}), .mca = {traced}});
    ASSERT_TRUE(job.succeeded());
    both.err += job.err;
  }
  constexpr std::array stage_markers{"-> ", "intra: ", "inter: "};
  for (const Collective collective : global_collectives) {
    const auto lines = both.lines_with(std::format("tutti: {} mode=", name_of(collective)));
    for (const Algorithm& algorithm : algorithms_of(collective)) {
      for (const Level level : all_levels) {
        if (!algorithm.levels.contains(level) || !algorithm.has_plans()) continue;
        const std::string choice = std::format("{}{} (tutti_rules", stage_markers[index_of(level)],
                                               spell(algorithm, algorithm.presets()));
        const auto shows_it = [&](const std::string& line) { return line.find(choice) != std::string::npos; };
        EXPECT_TRUE(std::any_of(lines.begin(), lines.end(), shows_it))
            << name_of(collective) << ' ' << choice;
      }
    }
  }
}

TEST(Memory, StaysFlatOverManyCommunicators) {
  if (is_sanitized) GTEST_SKIP() << "AddressSanitizer has memory of its own";
  EXPECT_TRUE(
      run({.command = suite("Scale.MemoryStaysFlat*"), .limit = std::chrono::minutes(5)}).succeeded());
}

TEST(Memory, HoldsNoPackedCopyOfContiguousData) {
  if (is_sanitized) GTEST_SKIP() << "AddressSanitizer has memory of its own";
  for (const char* rules : {"bcast -> shm", "bcast -> binomial segment=0"}) {
    EXPECT_TRUE(run({.command = suite("Footprint.*"), .mca = {with_rules(rules)}}).succeeded());
  }
}

/// From here on is the long set, which scripts/test-long.sh runs.
class DISABLED_Long : public InSetting {};

class DISABLED_LongSoak : public InSetting {};

TEST_P(DISABLED_Long, EachKindOfCallIsRight) { expect_success(suite("Data.EachKindOfCall")); }

TEST_P(DISABLED_Long, Soak) { expect_success(suite("Soak.*", {own_seed(), "--soak-calls=400"})); }

INSTANTIATE_TEST_SUITE_P(On, DISABLED_Long,
                         testing::Values(Setting{"SixtyFourRanks", one_host(64)},
                                         Setting{"SixteenByFour", blocks(16, 4)}),
                         name_of_setting);

TEST_P(DISABLED_LongSoak, RandomCallsAreRight) {
  expect_success(suite("Soak.*", {own_seed(), "--soak-calls=1000000"}), std::chrono::hours(2));
}

INSTANTIATE_TEST_SUITE_P(On, DISABLED_LongSoak, testing::Values(five_ranks, uneven_blocks), name_of_setting);

/// Needs about 12 GiB.
class DISABLED_Huge : public InSetting {};

TEST_P(DISABLED_Huge, CallsAreRight) {
  expect_success(suite("*Huge.*", {"--gtest_also_run_disabled_tests"}));
}

INSTANTIATE_TEST_SUITE_P(On, DISABLED_Huge, testing::Values(two_ranks, Setting{"TwoHosts", {1, 1, 2}}),
                         name_of_setting);

}  // namespace
}  // namespace tutti::test
