// Stock's files and settings in real jobs, judged by the messages that each call sends.

#include <filesystem>
#include <format>

#include "tests/support/classic_file.hpp"
#include "tests/support/job.hpp"

namespace tutti::test {
namespace {

using Settings = std::map<std::string, std::string>;
using Lines = std::vector<std::string>;

Job calls(int ranks, const std::vector<std::string>& words, Settings mca, bool with_tutti = true) {
  Job job{.placement = one_host(ranks),
          .command = {built("sent_messages")},
          .mca = std::move(mca),
          .with_tutti = with_tutti};
  job.mca["coll_tutti_shared_memory"] = "0";  // what it carries is not counted
  job.command.insert(job.command.end(), words.begin(), words.end());
  return job;
}

Lines messages_of(const Job& job) {
  const Outcome outcome = run(job);
  EXPECT_TRUE(outcome.succeeded());
  return outcome.lines_with(" sent");
}

/// Algorithms that their messages tell apart. Algorithm 0 is left out where stock's defaults call other
/// collectives, which the file steers too.
ClassicFile::Menu comparable_algorithms() {
  using enum Collective;
  return {{allgather, {{2}, {4}}},      {allgatherv, {{2}, {3}}},
          {allreduce, {{1}, {4}}},      {alltoall, {{0}, {2}, {3}}},
          {barrier, {{0}, {1}, {2}}},   {bcast, {{0}, {1}, {2, 2, 0}, {3}, {3, 0, 16}}},
          {gather, {{0}, {1}, {2}}},    {reduce, {{0}, {1}, {3}, {3, 0, 32}}},
          {reduce_scatter, {{2}, {3}}}, {reduce_scatter_block, {{2}, {3}}},
          {scatter, {{0}, {1}, {2}}}};
}

/// The same calls, with the same classic file.
struct BothSides {
  Lines stock;
  Lines tutti;

  explicit BothSides(const std::string& text) {
    std::vector<std::string> words{"blocking", "24", "63", "64", "96"};
    for (const auto& entry : comparable_algorithms()) words.emplace_back(name_of(entry.first));
    const Folder folder;
    const Settings mca{{"coll_tuned_use_dynamic_rules", "1"},
                       {"coll_tuned_dynamic_rules_filename", folder.write("rules", text)}};
    stock = messages_of(calls(6, words, mca, false));
    tutti = messages_of(calls(6, words, mca));
  }
  bool sends_as(const BothSides& other, std::size_t call) const {
    return stock.at(call) == other.stock.at(call) && tutti.at(call) == other.tutti.at(call);
  }
};

TEST(StockFiles, RandomFilesSendTheMessagesThatStockSends) {
  // The defaults differ, and so do the reduce-scatters, in how they fold surplus ranks and treat empty
  // blocks. There each side must send what it sends when that algorithm is the only one in the file.
  const BothSides defaults("0");
  const BothSides second("2  12 1 1 1 0 2 0 0  13 1 1 1 0 2 0 0");
  const BothSides third("2  12 1 1 1 0 3 0 0  13 1 1 1 0 3 0 0");
  const std::size_t count = comparable_algorithms().size() * 4 * 5;
  ASSERT_EQ(defaults.stock.size(), count);

  // For other files: --gtest_random_seed=N.
  std::mt19937 random(GTEST_FLAG_GET(random_seed));
  std::size_t identical = 0;
  constexpr int files = 3;
  for (int round = 0; round < files; ++round) {
    const std::string text =
        ClassicFile(random, comparable_algorithms(), {1, 3, 4, 5, 6}, {0, 25, 64, 96, 192, 256, 320}).text();
    const BothSides sides(text);
    for (std::size_t call = 0; call < count; ++call) {
      if (sides.sends_as(defaults, call) || sides.sends_as(second, call) || sides.sends_as(third, call))
        continue;
      ASSERT_EQ(sides.tutti[call], sides.stock[call]) << text;
      ++identical;
    }
  }
  EXPECT_GT(identical, files * count / 3);
}

const std::vector<std::string> one_bcast{"blocking", "bcast", "64"};
const std::string in_four_segments = "bcast ranks=3 bytes=64 sent 0>1x4 1>2x4";
const std::string as_a_star = "bcast ranks=3 bytes=64 sent 0>1x1 0>2x1";

TEST(StockSettings, ComeFromTheEnvironmentAndBeatTheFile) {
  const Folder folder;
  EXPECT_TRUE(run(calls(3, one_bcast,
                        {{"coll_tuned_bcast_algorithm", "3"},
                         {"coll_tuned_bcast_algorithm_segmentsize", "16"},
                         {"coll_tuned_use_dynamic_rules", "1"},
                         {"coll_tuned_dynamic_rules_filename", folder.write("linear", "1 7 1 2 1 0 1 0 0")}}))
                  .says(in_four_segments));
}

TEST(StockSettings, ComeFromTheCommandLineWithoutTuned) {
  Job job = calls(3, one_bcast, {}, false);
  job.command.insert(job.command.begin(),
                     {"--mca", "coll", "^tuned", "--mca", "coll_tuned_bcast_algorithm", "pipeline", "--mca",
                      "coll_tuned_bcast_algorithm_segmentsize", "16", built("tutti"), "run"});
  EXPECT_TRUE(run(job).says(in_four_segments));
}

TEST(StockSettings, ComeFromAParameterFile) {
  const Folder home;
  std::filesystem::create_directory(home.path(".openmpi"));
  home.write(".openmpi/mca-params.conf", std::format("coll_libnbc_ibcast_algorithm = chain\n"
                                                     "coll_libnbc_ibcast_algorithm_segmentsize = 16\n"
                                                     "coll_tuned_dynamic_rules_filename = {}\n"
                                                     "coll_tuned_dynamic_rules_fileformat = 1\n",
                                                     home.write("nodes", "1 7 1 1 1 2 1 0 1 0 0")));
  for (const auto& [mode, expected] : {std::pair{"nonblocking", in_four_segments}, {"blocking", as_a_star}}) {
    Job job = calls(3, {mode, "bcast", "64"}, {{"coll", "^tuned"}});
    job.before = "export HOME=" + quote(home.path());  // on 5.0 the launcher reads the file
    EXPECT_TRUE(run(job).says(expected));
  }
}

TEST(StockSettings, StockNeverActsOnANativeFile) {
  const Folder folder;
  // Stock would see "1 7 1 2 1 0 99 0 0": a bcast with an algorithm that fails.
  const std::string file =
      folder.write("native", "bcast ranks=1..7 nodes=1..2 ppn=1,0..99 bytes=0,0.. -> stock\n");
  const Outcome outcome = run(calls(
      3, one_bcast, {{"coll_tuned_use_dynamic_rules", "1"}, {"coll_tuned_dynamic_rules_filename", file}}));
  EXPECT_TRUE(outcome.succeeded());
  EXPECT_EQ(outcome.lines_with(" sent"), messages_of(calls(3, one_bcast, {}, false)));
}

TEST(StockFiles, StockReadsWhatConvertWrites) {
  const Folder folder;
  const std::string native = folder.write("native",
                                          "bcast ranks=3 bytes=64.. -> pipeline segment=16\nbcast -> "
                                          "basic_linear\nalltoall bytes=..63 -> modified_bruck\n"
                                          "alltoall -> pairwise\n");
  const std::string classic = folder.write(
      "classic", run_shell(quote(built("tutti")) + " convert --to classic " + quote(native)).out);
  const std::vector<std::string> words{"blocking", "bcast", "alltoall", "63", "64"};
  const Lines tutti = messages_of(calls(5, words, {{"coll_tutti_rules_filename", native}}));
  EXPECT_EQ(tutti.size(), 16U);
  EXPECT_EQ(tutti, messages_of(calls(5, words,
                                     {{"coll_tuned_use_dynamic_rules", "1"},
                                      {"coll_tuned_dynamic_rules_filename", classic}},
                                     false)));
}

TEST(StockFiles, AJobPrintsChecksMessagesOnceAndRunsOnTheOtherSources) {
  const Folder folder;
  const std::string broken = folder.write("broken", "1\n7\n1\n2\n3\n0 3 0 16\n1k chian 0 0\n");
  const Outcome check = run_shell(quote(built("tutti")) + " check " + quote(broken));
  ASSERT_TRUE(check.says("declares 3 rules, but 2 follow"));
  Settings mca{{"coll_tutti_rules_filename", broken},
               {"coll_tuned_dynamic_rules_filename", folder.write("linear", "1 7 1 2 1 0 1 0 0")},
               {"coll_libnbc_dynamic_rules_filename", folder.path("none")}};
  const Outcome job = run(calls(3, one_bcast, mca));
  EXPECT_TRUE(job.says(as_a_star));
  EXPECT_TRUE(job.says(check.err));
  EXPECT_EQ(job.lines_with("declares 3 rules").size(), 1U) << job;
  EXPECT_EQ(job.lines_with("none: error: cannot read").size(), 1U) << job;

  mca["coll_tutti_strict"] = "1";
  const Outcome strict = run(calls(3, one_bcast, mca));
  EXPECT_TRUE(strict.failed());
  EXPECT_EQ(strict.lines_with("declares 3 rules").size(), 1U) << strict;
}

using StockFilesOnHosts = OnTestHosts;

TEST_F(StockFilesOnHosts, ANodeLevelFileTellsLayoutsOfTheSameSizeApart) {
  const Folder folder;
  const std::string file =
      folder.write("nodes", "1\nbcast\n2\n1\n1\n2\n1\n0 1 0 0\n3\n1\n2\n1\n0 pipeline 0 16\n");
  Job job = calls(3, one_bcast, {{"coll_tuned_dynamic_rules_filename", file}});
  job.placement = {1, 1, 2};
  EXPECT_TRUE(run(job).says(as_a_star));
  job.placement = {1, 2, 3};
  EXPECT_TRUE(run(job).says(in_four_segments));
}

}  // namespace
}  // namespace tutti::test
