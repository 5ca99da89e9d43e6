// Files that release 0.1.0 wrote, and typed.rules, which it read.

#include <format>

#include "tests/jobs/programs.hpp"

namespace tutti::test {
namespace {

std::string released(std::string_view name) { return source_file(std::format("tests/data/0.1.0/{}", name)); }

Outcome run_tutti(const std::string& arguments) { return run_shell(quote(built("tutti")) + ' ' + arguments); }

TEST(ReleasedFiles, RulesStillApply) {
  // The typed file has a `*`, which also covers the five neighbourhood collectives.
  for (const auto& [name, line, rules] : {std::tuple{"typed.rules", 5, 30}, {"converted.rules", 4, 25}}) {
    EXPECT_TRUE(
        run_tutti("check " + quote(released(name))).says(std::format("native format, {} rules", rules)));
    const Outcome job =
        run({.command = one_call("bcast"),
             .mca = {traced, {"coll_tutti_strict", "1"}, {"coll_tutti_rules_filename", released(name)}}});
    EXPECT_TRUE(job.succeeded());
    EXPECT_TRUE(job.says("-> knomial radix=4"));
    EXPECT_TRUE(job.says(std::format("{}:{})", name, line)));
  }
}

TEST(ReleasedFiles, AProfileIsReported) {
  const Outcome report = run_tutti("report " + quote(released("profile.json")));
  EXPECT_TRUE(report.succeeded());
  EXPECT_TRUE(report.says("pi ran for 48.6 ms with 4 ranks on 2 nodes"));
  EXPECT_TRUE(report.says("knomial radix=4 segment=0 (typed.rules:5)"));
}

TEST(ReleasedFiles, MeasurementsAreReportedAndMerged) {
  const std::string measurements = quote(released("measurements.json"));
  EXPECT_TRUE(run_tutti("report " + measurements).says("Measured 3 combinations"));
  const Folder folder;
  EXPECT_TRUE(run_tutti(std::format("tune -o {} --budget 0 --merge {}", folder.path("rules"), measurements))
                  .succeeded());
  EXPECT_TRUE(read_file(folder.path("rules")).contains("Measured on nodes=3 ppn=1 ranks=3"));
}

}  // namespace
}  // namespace tutti::test
