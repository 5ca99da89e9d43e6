#include <format>
#include <random>

#include "cli/report/profile_report.hpp"
#include "coll_base/rules/sources.hpp"
#include "observe/file.hpp"
#include "observe/ledger.hpp"
#include "tests/support/job.hpp"

namespace tutti::profile {
namespace {

using std::chrono::milliseconds;

std::string fixture() { return test::read_file(test::source_file("tests/data/profile-v1.json")); }

std::string error_of(std::string_view text) try {
  from_json(text);
  return "no error";
} catch (const std::runtime_error& error) {
  return error.what();
}

TEST(ProfileFile, OfVersion1Opens) {
  const Profile profile = from_json(fixture());
  ASSERT_EQ(profile.rows.size(), 3);
  const auto& [kind, totals] = *profile.rows.begin();
  EXPECT_EQ(kind, (Kind{Collective::allreduce,
                        Mode::blocking,
                        2,
                        2,
                        4,
                        1024,
                        2047,
                        "</title><i>grid</i>\x1b[2J",
                        {"han lanes=1", "<i>site</i>.rules:1"},
                        {"shm radix=8", "default.rules:10"},
                        {"ring segment=0", "default.rules:14"}}));
  EXPECT_EQ(totals, (Totals{4, 4000, 4096000, 8, 2, 0.8, 8, 4096000, 2048000, 2, 3}));
  EXPECT_EQ(profile.rank_traffic.flows().at(1), (Flow{0, 2, 1024000, 1000}));
  EXPECT_EQ(from_json(to_json(profile)), profile);
}

TEST(ProfileFile, SaysWhatIsDamaged) {
  for (const auto& [from, to, message] : std::vector<std::array<std::string, 3>>{
           {"tutti-profile", "other", "not a Tutti profile"},
           {R"("version":1)", R"("version":3)", "format version 3"},
           {R"("calls":4000)", R"("calls":-1)", "rows[0].calls should be a whole number from 1"},
           {R"("processes":2)", R"("processes":0)", "rows[1].processes should be a whole number from 1 to 4"},
           {R"("inside_seconds":8.0,)", "", R"(rows[0] should be an object with "inside_seconds")"},
           {"10.0", "1e999", "a number is too large"},
           {"alltoallv", "alltoallx", "rows[1].collective should be a known name"},
           {"[1,2,0,0,3,2]", "[1,2,0,0,4,2]", "rank_traffic.to[4] should be a whole number from 0 to 3"},
           {"[1,2,0,0,3,2]", "[1]", "rank_traffic.to should be as long as"},
           {R"("grain":1)", R"("grain":3)", "grain should be a power of two"},
           {R"({"first":0,"last":3})", "", "covered_ranks should be"}}) {
    std::string text = fixture();
    const std::string error = error_of(text.replace(text.find(from), from.size(), to));
    EXPECT_NE(error.find(message), std::string::npos) << error;
  }
  EXPECT_NE(error_of(fixture().substr(0, 500)).find("at byte 501"), std::string::npos);
  EXPECT_EQ(error_of(std::string(100'000, '[') + std::string(100'000, ']')), "not a Tutti profile");
}

TEST(ProfileFile, WithAnyNumberChangedIsRefusedOrReportedOn) {
  const std::string whole = fixture();
  int reported = 0;
  for (std::size_t start = 1; start < whole.size(); ++start) {
    const std::size_t end = whole.find_first_not_of("0123456789.", start);
    if (end == start || whole[start - 1] != ':') continue;
    for (const char* number : {"0", "1e15", "1073741824", "2147483647", "18446744073709551615"}) {
      const std::string text = std::string(whole).replace(start, end - start, number);
      if (error_of(text) != "no error") continue;
      const std::string page = report::profile_page(from_json(text));
      for (const char* sign : {"nan", "inf"})
        EXPECT_EQ(page.find(sign), std::string::npos) << start << number;
      ++reported;
    }
  }
  EXPECT_GT(reported, 50);
}

Profile part_of_ring(std::uint32_t rank, std::uint32_t ranks) {
  Profile part;
  part.job_ranks = ranks;
  part.covered = {{rank, rank}};
  const double seconds = rank == 7 ? 3 : 1;
  part.rows[{}] = {
      .processes = 1, .calls = 5, .inside = seconds, .slowest_rank = rank, .slowest_inside = seconds};
  part.unused_rules = {{0, {}}, {1 + rank % 2, {}}};
  part.rank_traffic = Matrix({{rank, (rank + 1) % ranks, 100, 1}});
  return part;
}

TEST(ProfileParts, OfAHundredThousandRanksMergeInAnyOrder) {
  constexpr std::uint32_t ranks = 100'000;
  std::vector<Profile> parts;
  for (std::uint32_t rank = 0; rank < ranks; ++rank) parts.push_back(part_of_ring(rank, ranks));
  std::shuffle(parts.begin(), parts.end(), std::mt19937(1));
  const Profile profile = merge(std::move(parts));
  EXPECT_EQ(profile.covered, (Values{{0, ranks - 1}}));
  EXPECT_EQ(profile.rows.at({}), (Totals{.processes = ranks,
                                         .calls = Bytes{5} * ranks,
                                         .inside = ranks + 2,
                                         .slowest_rank = 7,
                                         .slowest_inside = 3}));
  EXPECT_EQ(profile.unused_rules.size(), 1);
  EXPECT_EQ(profile.rank_traffic.flows().size(), ranks);
  EXPECT_LT(to_json(profile).size(), 20 * ranks);
  const std::string page = report::profile_page(profile);
  EXPECT_LT(page.size(), 100'000);
  EXPECT_NE(page.find("99328..99999 to 0..1023: 100 B"), std::string::npos);
}

TEST(ProfileParts, ThatOverlapOrAreOfOtherJobsAreRefused) {
  EXPECT_THROW(merge({part_of_ring(1, 4), part_of_ring(1, 4)}), std::runtime_error);
  EXPECT_THROW(merge({part_of_ring(0, 4), part_of_ring(1, 5)}), std::runtime_error);
}

TEST(TrafficMatrix, CoarsensAtItsLimitAndKeepsEveryByte) {
  Matrix sum;
  for (std::uint32_t from = 0; from < 16; ++from) {
    std::vector<Flow> flows;
    for (std::uint32_t to = 0; to < 16; ++to) flows.push_back({from, to, 10, 1});
    sum.add(Matrix(flows), 20);
  }
  EXPECT_EQ(sum.grain(), 4);
  ASSERT_EQ(sum.flows().size(), 16);
  EXPECT_EQ(sum.flows()[6], (Flow{4, 8, 160, 16}));
}

/// Rank 0 of two, which are ranks 2 and 0 of a job on two nodes.
class Ledgers : public testing::Test {
 protected:
  observe::Row& row_for(Bytes bytes, std::string_view name = {}, const Rules& info = {}) {
    const Selector selector({&info, &rules_}, {2, 1, 2});
    const Query query{.collective = Collective::bcast, .total = 2 * bytes};
    return ledger.row_for(query, selector.shape(), selector.decide(query), name);
  }

 private:
  const Rules rules_ = load_inline_rules("bcast -> pipeline segment=1K", "test").rules;

 protected:
  observe::Ledger ledger{2, std::vector<std::uint32_t>{0, 0, 1}, rules_};
};

TEST_F(Ledgers, SumUpTheCallsOfOneRangeOfSizes) {
  row_for(2500).record(2500, {}, {}, {.by_job_rank = {}, .between_nodes_bytes = 2500});
  row_for(3000).record(3000, {}, {}, {.by_job_rank = {}, .between_nodes_bytes = 3000});
  row_for(1);  // never called
  ledger.sent_by_job_rank()[0] = {5500, 6};
  ledger.pause(true);
  const Profile first = ledger.snapshot();
  ASSERT_EQ(first.rows.size(), 1);
  EXPECT_EQ(first.rows.begin()->second.between_nodes_bytes, 5500);
  EXPECT_EQ(first.rank_traffic.flows(), (std::vector<Flow>{{2, 0, 5500, 6}}));
  EXPECT_EQ(first.node_traffic.flows(), (std::vector<Flow>{{1, 0, 5500, 6}}));
  EXPECT_EQ(ledger.snapshot(), first);
}

TEST_F(Ledgers, EstimateWorkFromAFewCallsWithoutTheFirstOnesCost) {
  observe::Row& row = row_for(8);
  int sampled = 0;
  for (int call = 0; call < 1000; ++call) {
    const engine::WorkTimes work{milliseconds(call == 0 ? 9 : 2), milliseconds(1)};
    const bool is_sampled = row.wants_work_times();
    sampled += is_sampled ? 1 : 0;
    row.record(8, milliseconds(10), milliseconds(10),
               {.by_job_rank = {}, .is_timed = is_sampled, .work = is_sampled ? work : engine::WorkTimes()});
  }
  const Totals totals = ledger.snapshot().rows.begin()->second;
  EXPECT_LT(sampled, 100);
  EXPECT_NEAR(totals.moving, 2.007, 1e-9);
  EXPECT_NEAR(totals.reducing, 1, 1e-9);
  EXPECT_NEAR(totals.waiting(), 6.993, 1e-9);
}

TEST_F(Ledgers, KeepRowsFewAndOutliveTheRulesOfAnInfoKey) {
  for (int i = 0; i < 3000; ++i)
    row_for(8, std::format("step {}", i), load_inline_rules("bcast -> binomial", "tutti_rules").rules)
        .record(8, {}, {}, {});
  const Profile profile = ledger.snapshot();
  EXPECT_EQ(profile.rows.size(), observe::Ledger::most_names + 1);
  const auto& [kind, totals] = *profile.rows.begin();
  EXPECT_EQ(kind.communicator, "(other names)");
  EXPECT_TRUE(kind.whole.rule.starts_with("tutti_rules"));
  EXPECT_EQ(totals.calls, 2000);
  EXPECT_EQ(profile.unused_rules.size(), 1);
}

}  // namespace
}  // namespace tutti::profile
