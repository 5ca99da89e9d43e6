// Rule files as people type and paste them, through the command.
#include "tests/support/job.hpp"

namespace tutti::test {
namespace {

Outcome convert(const std::string& text) {
  const Folder folder;
  return run_shell(quote(built("tutti")) + " convert " + quote(folder.write("rules", text)));
}

void expect_alike(const std::string& typed, const std::string& plain) {
  const Outcome variant = convert(typed);
  const Outcome reference = convert(plain);
  const auto rules_of = [](const Outcome& outcome) { return outcome.lines_with("->"); };
  ASSERT_FALSE(rules_of(reference).empty()) << reference;
  EXPECT_EQ(rules_of(variant), rules_of(reference)) << typed;
  EXPECT_EQ(variant.err, "") << typed;
}

TEST(TypedRules, AThousandsSeparatorIsAnError) {
  for (const auto& [rule, fix] : {std::pair{"bcast bytes=1,048,576.. -> chain", "'1048576'"},
                                  {"bcast bytes=..65,536 -> chain", "'65536'"},
                                  {"bcast total=8,1,000,000 -> chain", "'1000000'"},
                                  {"bcast bytes=1,024K.. -> chain", "'1024'"},
                                  {"bcast ranks=1,024.. -> chain", "'1024'"},
                                  {"bcast -> chain segment=12,500", "'12500'"},
                                  {"bcast bytes=1.048.576.. -> chain", "'1048576'"},
                                  {"bcast bytes=4.096 -> chain", "'4096'"},
                                  {"bcast bytes=1 048 576.. -> chain", "'1048576'"},
                                  {"bcast bytes=1'048'576.. -> chain", "'1048576'"},
                                  {"bcast bytes=1_048_576.. -> chain", "'1048576'"}}) {
    const Outcome outcome = convert(rule);
    EXPECT_TRUE(outcome.failed());
    EXPECT_EQ(outcome.lines_with("error").size(), 1) << outcome;
    EXPECT_TRUE(outcome.says(std::string("has a thousands separator; write ") + fix));
  }
  EXPECT_TRUE(convert("1\n7 1\n1 1\n65,536 6 0 0\n").says("thousands separator"));
}

TEST(TypedRules, ListsStayLists) {
  expect_alike("bcast ranks=64,128 bytes=..100,200.. -> chain",
               "bcast ranks=64, 128 bytes=..100, 200.. -> chain");
  for (const char* ambiguous : {"bcast bytes=128,256 -> chain", "bcast ranks=8,192 -> chain"}) {
    const Outcome outcome = convert(ambiguous);
    EXPECT_TRUE(outcome.succeeded());
    EXPECT_TRUE(outcome.says("is read as a list"));
  }
  const std::string list = "bcast bytes=16, 384 -> chain";
  expect_alike(convert(list).out, list);
}

TEST(TypedRules, ARangeMayEndInAWordForNoLimit) {
  for (const std::string end : {"inf", "Inf", "infinity", "MAX", "∞", "*"})
    expect_alike("bcast ranks=2.." + end + " bytes=1.." + end + " -> chain",
                 "bcast ranks=2.. bytes=1.. -> chain");
  EXPECT_TRUE(convert("bcast bytes=1-inf -> chain").says("write '1-inf' as '1..'"));
  EXPECT_TRUE(convert("bcast bytes=1…4K -> chain").says("as '1..4K'"));
}

const std::string json = R"({"collectives": {"bcast": [{"rules": [{"msg_size_min": 64, "alg": "chain"}]}]}})";

TEST(TypedRules, JsonMayHaveComments) {
  for (const char* comment : {"// 2 \"nodes -> chain\n", "# tuned by us\n", "/* 1\n2\n3 */"})
    expect_alike(comment + json + comment, json);
  expect_alike(R"({"$schema": "https://a/#b", // the "schema
                   "collectives": /* all */ {"bcast": [{"rules": [{"msg_size_min": 64 /* bytes */,
                   "msg_size_max": "max", "alg": "chain", // the best
                   }]}]}})",
               json);
}

TEST(TypedRules, AMarkdownFenceIsSkippedInEveryFormat) {
  for (const std::string& text : {json, std::string("bcast -> chain"), std::string("1\n7 1\n1 1\n0 6 0 0")}) {
    expect_alike("```json\n" + text + "\n```\n", text);
    expect_alike("~~~\r\n" + text + "\r\n~~~", text);
  }
  expect_alike("// ours\nbcast -> chain // the best", "bcast -> chain");
}

TEST(TypedRules, OtherPastedTextIsNamed) {
  EXPECT_TRUE(convert("Here is the file:\n```json\n" + json + "\n```\n").says(":1:1: error: bad JSON"));
  EXPECT_TRUE(convert("\x1b[32mbcast\x1b[0m -> chain").says("colour code"));
}

}  // namespace
}  // namespace tutti::test
