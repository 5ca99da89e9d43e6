#include "tests/unit/rule_checks.hpp"

namespace tutti::test {
namespace {

using FileCases = std::initializer_list<std::pair<std::string, const char*>>;

const std::string classic = "1\n3 # alltoall\n2\n4\n2\n0 3 0 0\n1024 2 0 0\n16\n2\n0 0 0 0\n65536 1 0 0\n";
const std::string node_level = "1\n9\n2\n2\n1\n4\n1\n0 1 0 0\n8\n1\n16\n1\n0 2 0 0\n";

/// A file whose one block holds these rules.
std::string one_block(int collective, std::string_view rules) {
  const auto count = std::count(rules.begin(), rules.end(), '\n') + 1;
  return "1\n" + std::to_string(collective) + "\n1\n2\n" + std::to_string(count) + "\n" + std::string(rules) +
         "\n";
}

std::string name_of_id(Collective collective, int id) {
  for (const Algorithm& algorithm : algorithms_of(collective)) {
    if (algorithm.tuned.id == id) return std::string(algorithm.name);
  }
  return "none";
}

std::uint64_t parameter(const std::string& text, Parameter which, const ReadOptions& options = {}) {
  return load(text, options).rules.at(0).parameters[which];
}

TEST(ClassicFile, HasStocksMeaning) {
  const RuleFile file = load(classic);
  EXPECT_EQ(file.messages, "");
  EXPECT_FALSE(file.stock_misreads);
  const auto name = [](int id) { return name_of_id(Collective::alltoall, id) + '\n'; };
  EXPECT_EQ(brief(file.rules), "alltoall mode=blocking ranks=..15 total=..1023 -> " + name(3) +
                                   "alltoall mode=blocking ranks=..15 total=1K.. -> " + name(2) +
                                   "alltoall mode=blocking ranks=16.. total=64K.. -> " + name(1));
  EXPECT_EQ(file.rules[1].origin.spell(), "f:7");
}

TEST(ClassicFile, LayoutAndSpellingDoNotMatter) {
  const std::string bare = replaced(classic, " # alltoall", "");
  for (const std::string& variant :
       {replaced(bare, "\n", " "), replaced(bare, " ", "\n"), replaced(bare, " ", "\t"),
        replaced(bare, " ", ", "), replaced(classic, "\n", "\r\n"), "\xef\xbb\xbf" + classic,
        replaced(classic, "# ", ""), "Our rules\n" + classic, replaced(classic, "3 # alltoall", "AllToAll"),
        replaced(classic, "1024 2", "0x400 Pairwise"), replaced(classic, "0 3 0", "0 modified-bruck 0"),
        replaced(classic, "0 0 0 0", "0 ignore 0 0"), replaced(classic, "4\n2\n", "4 2\n"),
        replaced(classic, "0 0\n1024", "0 0 1024"), "rule-file-version-2\n" + classic}) {
    const RuleFile file = load(variant);
    EXPECT_EQ(brief(file.rules), brief(load(classic).rules)) << variant << file.messages;
  }
}

TEST(ClassicFile, FieldsBecomeParameters) {
  EXPECT_EQ(parameter(one_block(7, "0 2 3 4096"), Parameter::fanout), 3U);
  EXPECT_EQ(parameter(one_block(7, "0 2 3 4096"), Parameter::segment), 4096U);
  EXPECT_EQ(parameter(one_block(7, "0 2 0 0"), Parameter::fanout), 1U);
  EXPECT_EQ(parameter(one_block(7, "0 2 99 0"), Parameter::fanout), 32U);
  EXPECT_EQ(parameter(one_block(7, "0 3 0 0"), Parameter::segment), 0U);
  EXPECT_EQ(parameter(one_block(7, "0 7 8 0"), Parameter::radix), 4U);
  EXPECT_EQ(parameter(one_block(11, "0 8 0 0"), Parameter::radix), 4U);
  EXPECT_EQ(parameter(one_block(0, "0 2 4 0"), Parameter::radix), 2U);
  EXPECT_EQ(parameter(one_block(0, "0 bruck-k-fanout 4 0"), Parameter::radix), 4U);
  EXPECT_EQ(parameter("rule-file-version-2\n" + one_block(3, "0 4 0 0 16"), Parameter::requests), 16U);
  const ReadOptions settings{.lookup = [](const std::string&, const std::string&) { return "6"; }};
  EXPECT_EQ(parameter(one_block(7, "0 7 0 0"), Parameter::radix, settings), 6U);
  EXPECT_EQ(parameter(one_block(3, "0 4 0 0"), Parameter::requests, settings), 6U);
}

TEST(ClassicFile, TakesTheEvidentMeaningWhereStockMisreads) {
  for (const auto& [text, message] :
       FileCases{{replaced(classic, "65536", "64k"),
                  "Tutti reads '64k' as 65536; stock Open MPI drops the unit and reads 64"},
                 {replaced(classic, "16\n", "016\n"), "takes a leading 0 for octal"},
                 {replaced(classic, "0 3 0 0", "0 3 0 0 0"), "f:6:9: warning: Tutti reads this fifth field"},
                 {"# ours\nrule-file-version-2\n" + classic, "unless it starts with this header"},
                 {replaced(classic, "0 0 0 0", "0 42 0 0"),
                  "no algorithm 42 for alltoall, so this rule is disabled"}}) {
    const RuleFile file = load(text);
    EXPECT_TRUE(is_accepted(file, message));
    EXPECT_TRUE(file.stock_misreads) << text;
    EXPECT_EQ(brief(file.rules), brief(load(classic).rules));
  }
  const RuleFile scan = load(one_block(14, "0 0 0 0\n64 2 0 0"));
  EXPECT_TRUE(is_accepted(scan, "ignores the count"));
  EXPECT_EQ(brief(scan.rules), "scan mode=blocking bytes=64.. -> recursive_doubling\n");
}

TEST(ClassicFile, SaysWhichCountDisagrees) {
  for (const auto& [text, message] : FileCases{
           {replaced(classic, "4\n2\n", "4\n3\n"), "f:5:1: error: this count declares 3 rules, but 2 follow"},
           {replaced(classic, "4\n2\n", "4\n1\n"), "f:5:1: error: this count declares 1 rule, but 2 follow"},
           {replaced(classic, "2\n4\n", "3\n4\n"),
            "f:3:1: error: this count declares 3 communicator sizes, but 2"},
           {"2" + classic.substr(1), "f:1:1: error: this count declares 2 collectives, but 1 follows"},
           {"2" + classic.substr(1) + "7\n2\n2\n1\n4\n1\n0 1 0 0\n",
            "f:15:1: error: this count declares 1 rule, but 0 follow"},
           {"12\n", "declares 12 collectives, but 0 follow"},
           {replaced(node_level, "9\n2\n", "9\n3\n"), "declares 3 node counts, but 2 follow"}}) {
    EXPECT_TRUE(is_refused(load(text), message));
  }
  const RuleFile cut = load(replaced(classic, "16\n2\n", "16\n1\n"));
  EXPECT_TRUE(
      is_accepted(cut, "f:11:1: warning: nothing from here on is used: the count on line 9 declares 1 rule"));
  EXPECT_EQ(cut.rules.size(), 2U);
}

TEST(ClassicFile, RefusesWhatHasNoEvidentMeaning) {
  for (const auto& [text, message] :
       FileCases{{one_block(7, "0 1 0\n1024 2 0 0 0"), "f:6:1: error: this rule has 3 fields, but needs 4"},
                 {one_block(7, "8 1 0 0"), "must be for message size 0"},
                 {one_block(7, "0 1 0 -1"), "'-1' is negative"},
                 {one_block(7, "0 1 0 0\n1.5k 2 0 0"), "did you mean '1536'?"},
                 {one_block(7, "0 1 0 0\n65,536 2 0 0"), "without commas"},
                 {one_block(7, "0 binomal 0 0"), "did you mean 'binomial'?"},
                 {"rule-file-version-2\n" + one_block(7, "0 binomal 0 0 8"), "did you mean 'binomial'?"},
                 {one_block(7, "0@single 1 0 0"), "unknown layout 'single'"},
                 {one_block(22, "0 1 0 0"), "no collective has the id 22"},
                 {replaced(classic, "3 # alltoall", "altoall"), "did you mean 'alltoall'?"}}) {
    EXPECT_TRUE(is_refused(load(text), message)) << text;
  }
  const RuleFile both = load(replaced(replaced(classic, "4\n2\n", "4\n3\n"), "65536 1", "65536 lineer"));
  EXPECT_TRUE(is_refused(both, "f:5:1: error"));
  EXPECT_TRUE(is_refused(both, "f:11:7: error"));
  EXPECT_TRUE(is_refused(load("2" + replaced(classic, "65536 1", "65536 lineer").substr(1) + "7\n"),
                         "f:11:7: error"));
}

TEST(ClassicFile, WarnsOfRulesWithoutEffect) {
  for (const auto& [text, message] :
       FileCases{{one_block(7, "0 1 0 8192"), "ignores the segment size"},
                 {one_block(7, "0 7 8 0"), "it reads coll_tuned_bcast_algorithm_knomial_radix"},
                 {one_block(7, "0 1 0 0\n0 2 0 0"), "f:6:1: warning: this rule is shadowed"},
                 {one_block(7, "0 1 0 0\n64 2 0 0\n8 3 0 0"), "takes effect only from 64"},
                 {one_block(6, "0 1 0 0\n64 2 0 0"), "the message size of barrier is always 0"},
                 {one_block(18, "0 1 0 0"), "tuned has no algorithm 1 for neighbor_allgatherv"},
                 {replaced(classic, "65536 1", "65536 5"), "needs exactly 2 ranks"},
                 {"2" + classic.substr(1) + classic.substr(1),
                  "the block for alltoall on line 13 replaces them"}}) {
    EXPECT_TRUE(is_accepted(load(text), message)) << text;
  }
}

TEST(ClassicFile, HonoursLayoutSuffixes) {
  const RuleFile file =
      load(one_block(7, "0@singlenode 6 0 0\n0@disjoint 0 0 0\n64@Disjoint 6 0 0\n1024 6 0 0"));
  EXPECT_TRUE(is_accepted(file, "stock Open MPI skips it"));
  std::string conditions;
  for (const Rule& rule : file.rules) conditions += spell(*rule.conditions) + "; ";
  EXPECT_EQ(conditions, "nodes=1 bytes=..1023; ppn=1 bytes=64..1023; bytes=1K..; ");
}

TEST(NodeLevelFile, HasNoRuleBelowItsFirstKeys) {
  const RuleFile file = load(node_level);
  EXPECT_EQ(file.format, Format::nodes);
  ASSERT_EQ(file.rules.size(), 2U);
  EXPECT_EQ(spell(*file.rules[0].conditions), "nodes=2..7 ranks=4..");
  EXPECT_EQ(spell(*file.rules[1].conditions), "nodes=8.. ranks=16..");
  EXPECT_EQ(brief(load(replaced(node_level, "\n", " ")).rules), brief(file.rules));
  EXPECT_EQ(load(replaced(node_level, " 0\n", " 0 0\n")).format, Format::nodes_with_requests);
}

TEST(NodeLevelFile, NamesTheSettingWhereTheFormatIsInDoubt) {
  EXPECT_TRUE(is_refused(load(node_level, {Format::classic}),
                         "set coll_tuned_dynamic_rules_fileformat=1 (--format nodes)"));
  EXPECT_TRUE(is_accepted(load("1 7 3 1 1 0 1 0 1 0 0 4 0"), "ambiguous"));
}

TEST(LibnbcFile, FollowsTheNamesOfItsIds) {
  const ReadOptions libnbc{.libnbc = true};
  EXPECT_EQ(load(one_block(2, "0 1 0 0"), libnbc).rules.at(0).algorithm->libnbc.name, "ring");
  EXPECT_EQ(load(one_block(11, "0 1 0 0"), libnbc).rules.at(0).algorithm->libnbc.name, "chain");
  EXPECT_EQ(parameter(one_block(7, "0 4 3 0"), Parameter::radix, libnbc), 3U);
  EXPECT_EQ(brief(load(one_block(0, "0 0 0 0\n64 2 0 0"), libnbc).rules),
            "iallgather ranks=2.. bytes=64.. -> recursive_doubling\n");
}

TEST(HanFile, ChoosesHanOrTheDefaults) {
  const std::string text =
      "1\nallreduce\n2\nglobal_communicator\n2\n1\n2\n0 han @simple [1 2]\n4096 tuned\n8\n2\n0 basic\n64 "
      "han\n"
      "0\n1\n1\n1\n0 sm\n";
  const RuleFile file = load(text);
  EXPECT_EQ(file.format, Format::han);
  EXPECT_EQ(file.messages, "");
  ASSERT_EQ(file.rules.size(), 2U);
  EXPECT_EQ(spell(*file.rules[0].conditions), "ranks=..7 bytes=..4095");
  EXPECT_EQ(file.rules[0].parameters[Parameter::segment], 0U);
  EXPECT_EQ(brief({file.rules[1]}), "allreduce mode=blocking ranks=8.. bytes=64.. -> han\n");
  ASSERT_EQ(file.left_to_defaults.size(), 2U);
  EXPECT_EQ(file.left_to_defaults[1].level, Level::intra);

  EXPECT_TRUE(is_accepted(load(replaced(text, "4096 tuned", "4096 3")), "Tutti reads '3' as 'tuned'"));
  EXPECT_TRUE(is_accepted(load(replaced(text, "4096 tuned", "0 tuned")), "shadowed"));
  EXPECT_TRUE(is_accepted(load(replaced(text, "@simple", "@9")), "disabled"));
  EXPECT_TRUE(is_refused(load(replaced(text, "@simple", "@simpel")), "did you mean 'simple'?"));
  EXPECT_TRUE(is_refused(load(replaced(text, "tuned", "tunde")), "did you mean 'tuned'?"));
  EXPECT_TRUE(is_refused(load(replaced(text, "8\n2\n", "8\n3\n")), "declares 3 rules, but 2 follow"));
}

const std::string json_rules = R"({"rule_file_version": 3, "module": "tuned", "collectives": {"allreduce": [
  {"comm_rank_distribution": "single-node", "comm_size_max": 8, "rules": [{"msg_size_min": 64, "alg": "3"},]},
  {"comm_size_min": 4, "rules": [
    {"msg_size_min": 16, "msg_size_max": 31, "alg": 0},
    {"msg_size_max": "inf", "alg": "Rabenseifner",}]}]}})";

TEST(JsonFile, TriesOnlyTheFirstCommunicatorRuleThatFits) {
  const RuleFile file = load(json_rules);
  EXPECT_EQ(file.messages, "");
  EXPECT_EQ(brief(file.rules),
            "allreduce mode=blocking nodes=1 ranks=..8 bytes=64.. -> recursive_doubling\n"
            "allreduce mode=blocking nodes=1 ranks=9.. bytes=..15,32.. -> rabenseifner\n"
            "allreduce mode=blocking nodes=2.. ranks=4.. bytes=..15,32.. -> rabenseifner\n");
  EXPECT_EQ(file.rules.back().origin.line, 5);
}

TEST(JsonFile, ExplainsFaults) {
  for (const auto& [text, message] : FileCases{
           {replaced(json_rules, "\"alg\": 0", "\"alg\": 77"), "f:4:53: warning: this rule is disabled"},
           {replaced(json_rules, "\"alg\": 0", "\"segsize\": 0"), "Tutti reads this as 'seg_size'"},
           {replaced(json_rules, ": 8", ": \"inf\""), "Open MPI 6 reads -1"},
           {replaced(json_rules, "single-node", "singlenode"), "did you mean 'single-node'?"},
           {replaced(json_rules, "comm_size_min", "comm_sise_min"), "did you mean 'comm_size_min'?"},
           {replaced(json_rules, "31", "3"), "its range is empty"}}) {
    EXPECT_TRUE(is_accepted(load(text), message));
  }
  for (const auto& [text, message] :
       FileCases{{replaced(json_rules, "16,", "16"), "f:4:38: error: bad JSON"},
                 {json_rules.substr(0, json_rules.size() - 1), "f:5:"},
                 {replaced(json_rules, "allreduce", "alreduce"), "did you mean 'allreduce'?"},
                 {replaced(json_rules, "16", "-16"), "is negative"},
                 {replaced(json_rules, "16", "[16]"), "expected a number"},
                 {"{}", "'collectives' is missing"}}) {
    EXPECT_TRUE(is_refused(load(text), message));
  }
}

}  // namespace
}  // namespace tutti::test
