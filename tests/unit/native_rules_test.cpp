#include <format>

#include "coll_base/rules/limits.hpp"
#include "tests/support/job.hpp"
#include "tests/unit/rule_checks.hpp"

namespace tutti::test {
namespace {

using Cases = std::initializer_list<std::pair<const char*, const char*>>;

TEST(NativeRules, ReadsEveryKey) {
  const RuleFile file = load(
      "# a comment\n"
      "allreduce nodes=2.. ppn=..8 ranks=4,2,3,16..32 bytes=1K..2MiB total=..1gb -> ring segment=3KB\n"
      "bcast,ireduce level=inter -> knomial radix=5; barrier_init cpu=intel,amd -> bruck\n");
  EXPECT_EQ(file.messages, "");
  EXPECT_EQ(brief(file.rules),
            "allreduce nodes=2.. ppn=..8 ranks=2..4,16..32 bytes=1K..2M total=..1G -> ring segment=3072\n"
            "bcast level=inter -> knomial radix=5\n"
            "ireduce level=inter -> knomial radix=5\n"
            "barrier mode=persistent cpu=amd,intel -> bruck\n");
  EXPECT_EQ(file.rules.back().origin.spell(), "f:3");
}

TEST(NativeRules, StarSkipsCollectivesThatLackTheKeyOrTheAlgorithm) {
  EXPECT_EQ(load("* -> stock").rules.size(), all_collectives.size());
  EXPECT_EQ(load("* bytes=..8 -> stock").rules.size(), global_collectives.size() - 4);
  EXPECT_EQ(brief(load("* -> double_ring").rules), "barrier -> double_ring\n");
}

TEST(NativeRules, InlineRulesAreCitedByName) {
  EXPECT_EQ(load_inline_rules("bcast -> chain", "tutti_rules").rules.at(0).origin.spell(), "tutti_rules");
  EXPECT_TRUE(
      is_refused(load_inline_rules("bcast -> chain; x -> y", "tutti_rules"), "tutti_rules:1:17: error"));
}

TEST(NativeRules, FilesAsPeopleSaveThemReadAlike) {
  const std::string text =
      "# première\nbcast,reduce ranks=2..4,8 bytes=4K.. -> chain fanout=2\nallreduce -> recursive_doubling\n";
  const RuleFile plain = load(text);
  ASSERT_EQ(plain.rules.size(), 3U);
  for (const auto& [from, to] : Cases{{"\n", "\r\n"},
                                      {"\n", "\r"},
                                      {"# p", "\xef\xbb\xbf# p"},
                                      {" ", "\t"},
                                      {" ", "\xc2\xa0"},
                                      {"=", " = "},
                                      {"..", " .. "},
                                      {",", " , "},
                                      {" -> ", "->"},
                                      {"4K", "4 kib"},
                                      {"bcast", "BCast"},
                                      {"ranks", "RANKS"},
                                      {"_d", "-D"},
                                      {"ing\n", "ing"},
                                      {"è", "\xe8"}}) {
    const RuleFile variant = load(replaced(text, from, to));
    EXPECT_EQ(variant.messages, "") << to;
    ASSERT_EQ(brief(variant.rules), brief(plain.rules)) << to;
    EXPECT_EQ(variant.rules.back().origin.line, 3) << to;
  }
}

TEST(NativeRules, AnErrorShowsItsLine) {
  EXPECT_EQ(load("\n\tallreduce -> rnig # é\n").messages,
            "f:2:15: error: allreduce has no algorithm 'rnig'; did you mean 'ring'?\n"
            "    2 |  allreduce -> rnig # é\n"
            "      |               ^~~~\n");
}

TEST(NativeRules, ErrorsNameTheCauseAndTheFix) {
  for (const auto& [text, message] :
       Cases{{"alreduce -> ring", "1:1: error: unknown collective 'alreduce'; did you mean 'allreduce'?"},
             {"MPI_Ibcast -> chain", "did you mean 'ibcast'?"},
             {"neighbor_alltoall bytes=..8 -> linear", "has no size that all ranks know"},
             {"bcast node=2 -> chain", "1:7: error: unknown key 'node'; did you mean 'nodes'?"},
             {"bcast bytes>=4K -> chain", "write 'bytes>=4K' as 'bytes=4K..'"},
             {"bcast ranks < 8 -> chain", "as 'ranks=..7'"},
             {"bcast ranks=2-8 -> chain", "write '2-8' as '2..8'"},
             {"bcast ranks=8..2 -> chain", "did you mean '2..8'?"},
             {"bcast ranks=.. -> chain", "expected a number, found '->'"},
             {"bcast bytes=1.5M -> chain", "did you mean '1536K'?"},
             {"bcast bytes=4X -> chain", "optional K, M or G"},
             {"bcast bytes=99999999999G -> chain", "too large"},
             {"bcast bytes=1.. bytes=..8 -> chain", "'bytes' is given twice"},
             {"bcast mode=async -> chain", "expected blocking, nonblocking or persistent"},
             {"bcast chain", "expected '->' before the algorithm 'chain'"},
             {"bcast => chain", "found '=>'"},
             {"bcast ->", "expected an algorithm after '->'"},
             {"bcast reduce -> chain", "a comma between collectives"},
             {"nodes=2 -> chain", "starts with its collectives"},
             {"bcast -> 6", "did you mean 'binomial'?"},
             {"bcast radix=2 -> knomial", "write it after the algorithm"},
             {"bcast -> chain nodes=2", "write it before '->'"},
             {"bcast -> chain segmnt=2", "did you mean 'segment'?"},
             {"bcast -> knomial radix=1", "radix of knomial must be from 2"},
             {"bcast level=inter -> han", "is for level=whole"},
             {"alltoallv bytes=..4K -> pairwise", "alltoallv has no size that all ranks know"},
             {"* -> rnig", "did you mean 'ring'?"},
             {"bcast -> \x1b[2J", "found '?'"}}) {
    EXPECT_TRUE(is_refused(load(text), message)) << text;
  }
}

TEST(NativeRules, OnePassFindsAllErrors) {
  const RuleFile file = load("bcast node=2 ranks=2-8 -> chian radx=2\nreduce -> binomial\nbarier -> bruck\n");
  for (const char* place : {"f:1:7:", "f:1:20:", "f:1:27:", "f:1:33:", "f:3:1:"})
    EXPECT_TRUE(is_refused(file, place));
}

TEST(NativeRules, AWrongRuleShadowsNothing) {
  EXPECT_FALSE(says(load("bcast node=2 -> chain\nbcast -> binomial"), "shadowed"));
}

TEST(NativeRules, WarnsOfRulesThatNoCallReaches) {
  for (const auto& [text, message] :
       Cases{{"bcast -> binomial radix=3 fanout=2", "binomial ignores 'fanout'"},
             {"ibcast mode=blocking -> chain", "can never apply"},
             {"bcast nodes=4 ppn=2 ranks=9.. -> chain", "no communicator has"},
             {"bcast nodes=4.. ranks=..3 -> chain", "no communicator has"},
             {"allgather ranks=4 bytes=1K.. total=..2K -> ring", "no call has"},
             {"barrier bytes=1.. -> bruck", "a barrier has 0 bytes"},
             {"barrier ranks=3.. -> two_proc", "needs exactly 2 ranks"},
             {"bcast nodes=2.. -> shm", "needs all ranks on one node"},
             {"bcast ranks=..16 -> chain\nibcast ranks=4 bytes=8 -> binomial",
              "f:2:1: warning: this rule is shadowed: line 1"},
             {"bcast nodes=1 -> chain\nbcast nodes=2.. -> chain\nbcast -> binomial", "lines 1, 2 take"},
             {"bcast cpu=amd,arm -> chain\nbcast cpu=arm -> binomial", "shadowed"},
             {"bcast ranks=..8 -> chain\nbcast nodes=2 ppn=4 -> binomial", "shadowed"},
             {"bcast -> chain\nbcast,reduce -> binomial", "for bcast, this rule is shadowed"}}) {
    EXPECT_TRUE(is_accepted(load(text), message)) << text;
  }
}

TEST(NativeRules, AFallbackIsNotShadowed) {
  for (const char* text :
       {"allreduce -> ring\nallreduce -> recursive_doubling", "barrier -> two_proc\nbarrier -> bruck",
        "bcast -> shm\nbcast -> han\nbcast level=inter -> chain", "ibcast -> chain\nbcast -> binomial",
        "bcast -> chain\n* -> stock", "bcast cpu=amd -> chain\nbcast cpu=amd,arm -> binomial"}) {
    EXPECT_EQ(load(text).messages, "") << text;
  }
}

TEST(NativeRules, TheDefaultsHaveNoFaults) {
  const RuleFile file = load_rule_file(source_file("rules/default.rules"));
  EXPECT_EQ(file.messages, "");
  EXPECT_EQ(write_native(file.rules), write_native(default_rules()));
  EXPECT_TRUE(default_rules().front().origin.spell().starts_with("default.rules:"));
}

TEST(RuleLimits, AFarAwayDuplicateIsFoundAmongManyRules) {
  std::string text;
  for (int i = 0; i < 100'000; ++i) text += std::format("bcast ranks={} bytes={} -> chain\n", 2 + i % 100, i);
  const RuleFile file = load(text + "bcast ranks=2 bytes=50000 -> binomial\n");
  EXPECT_EQ(file.rules.size(), 100'001U);
  EXPECT_TRUE(says(file, "f:100001:1: warning: this rule is shadowed: line 50001 "));
}

TEST(RuleLimits, MessagesStayShort) {
  std::string text;
  for (int i = 0; i < 1000; ++i) text += "bcast -> " + std::string(1000, 'x') + "; ";
  const RuleFile file = load(text);
  EXPECT_TRUE(is_refused(file, "stopped after 100 errors"));
  EXPECT_LT(file.messages.size(), 100'000U);
}

TEST(RuleLimits, UnusableFilesAreErrors) {
  const Folder folder;
  EXPECT_TRUE(
      is_refused(load_rule_file(folder.path("none")), "none: error: cannot read the file: No such file"));
  EXPECT_TRUE(is_accepted(load("\n"), "f: warning: the file is empty"));
  EXPECT_TRUE(is_refused(load_rule_file(folder.path()), "Is a directory"));
  EXPECT_TRUE(is_refused(load_rule_file("/dev/zero"), "larger than the limit of 64 MiB"));
  EXPECT_TRUE(is_refused(load(std::string("\xff\xfe"
                                          "b\0c\0",
                                          6)),
                         "save it as UTF-8"));
  EXPECT_TRUE(is_refused(load("{\"collectives\":" + std::string(100'000, '[')), "limit of 32 levels"));
  EXPECT_TRUE(
      is_refused(load("1 7 1 2 4000000000000 0 1 0 0"), "declares 4000000000000 rules, but 1 follows"));
}

}  // namespace
}  // namespace tutti::test
