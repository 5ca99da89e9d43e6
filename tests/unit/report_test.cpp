#include <unistd.h>

#include <algorithm>
#include <format>

#include "cli/report/units.hpp"
#include "cli/tune/measurements.hpp"
#include "tests/support/job.hpp"

namespace tutti::test {
namespace {

const std::string profile_file = quote(source_file("tests/data/profile-v1.json"));

/// With the columns' padding taken out.
Outcome run_report(const std::string& arguments) {
  Outcome outcome = run_shell(quote(built("tutti")) + " report " + arguments);
  const auto both_blank = [](char left, char right) { return left == ' ' && right == ' '; };
  outcome.out.erase(std::unique(outcome.out.begin(), outcome.out.end(), both_blank), outcome.out.end());
  return outcome;
}

TEST(Report, SpellsFiguresWithThreeDigits) {
  EXPECT_EQ(report::spell_seconds(0.01234), "12.3 ms");
  EXPECT_EQ(report::spell_seconds(0.9999), "1 s");
  EXPECT_EQ(report::spell_seconds(86400), "86400 s");
  EXPECT_EQ(report::spell_volume(1010), "1010 B");
  EXPECT_EQ(report::spell_volume(1536), "1.5 KiB");
  EXPECT_EQ(report::spell_layout(4, 8, 30), "4x8 (30)");
}

TEST(Report, PrintsAProfile) {
  const Outcome report = run_report(profile_file);
  EXPECT_TRUE(report.succeeded());
  for (const char* line :
       {"The mean rank spent 2.5 s (25%) in collectives",
        "allreduce 2x2 1K..<2K 80% 1000 2 s 3 s (2) 2 ms - 65% 25% 10% - 3.91 MiB 1.95 MiB\n",
        "ialltoallv 1x2 mean 100 B 20% 10 1 s 1.5 s (1) 100 ms - 50% 50% 0% 3 s 1.95 KiB 0\n",
        "bcast_init 2x2 8..<16 1 not timed stock (<i>site</i>.rules:4)\n", "n1 <i>n2</i> 1000 KiB 1000\n",
        "<i>site</i>.rules:3 1 all ranks on one node bcast -> shm radix=8\n",
        "<i>site</i>.rules:2 scan -> linear segment=0\n", "2 it is an intercommunicator\n"}) {
    EXPECT_TRUE(report.says(line));
  }
  EXPECT_TRUE(report.never_says("\x1b"));
  EXPECT_TRUE(run_report(profile_file + " --top 1").never_says("pairwise"));
}

TEST(Report, PrintsMeasurements) {
  const Outcome report = run_report(quote(source_file("tests/data/measurements-v1.json")));
  EXPECT_TRUE(report.says("allreduce 4x4 32K 1.50x 400 us 600 us 900 us (wrong result) han lanes=2"));
}

TEST(Report, RefusesBadInputAndOverwritesNothing) {
  const Folder folder;
  const std::string whole = read_file(source_file("tests/data/profile-v1.json"));
  const std::string copy = folder.write("copy.json", whole);
  const std::string page = folder.write("page.html", "before");
  for (const auto& [arguments, message] : std::vector<std::pair<std::string, std::string>>{
           {quote(folder.write("cut.json", whole.substr(0, 300))) + " --html " + quote(page),
            "cut.json: damaged"},
           {quote(folder.write("other.json", "{}")), "other.json: not a Tutti profile"},
           {quote(folder.path("absent.json")), "absent.json: No such file"},
           {quote(folder.path()), "Is a directory"},
           {profile_file + ' ' + quote(copy), "rank 0 is in two of the profiles"},
           {quote(copy) + " --html " + quote(copy), "would overwrite"}}) {
    const Outcome report = run_report(arguments);
    EXPECT_EQ(report.status, 1);
    EXPECT_TRUE(report.says(message));
  }
  EXPECT_EQ(read_file(copy), whole);
  EXPECT_EQ(read_file(page), "before");
}

class ReportInABrowser : public testing::Test {
 protected:
  void SetUp() override {
    if (run_shell("command -v chromium").status != 0) GTEST_SKIP() << "chromium is not on the PATH";
  }

  /// The page as the browser has understood it.
  Outcome open_page_of(const std::string& file) const {
    const std::string page = folder.path("page.html");
    EXPECT_TRUE(run_report(file + " --html " + quote(page)).succeeded());
    Outcome browser = run_shell(std::format(
        "chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
        "--disable-component-update --disable-sync {} --user-data-dir={} --dump-dom {} 2>/dev/null",
        geteuid() == 0 ? "--no-sandbox" : "", quote(folder.path("browser")), quote("file://" + page)));
    for (const char* markup : {"<i>", "<script", "src=", "url(", "http:", "https:"})
      EXPECT_TRUE(browser.never_says(markup));
    return browser;
  }

  Folder folder;
};

TEST_F(ReportInABrowser, DrawsAProfileAndKeepsNamesText) {
  const Outcome page = open_page_of(profile_file);
  EXPECT_EQ(page.lines_with("<svg").size(), 4);
  EXPECT_TRUE(page.says("<h1>Collectives of &lt;i&gt;solver&lt;/i&gt;</h1>"));
  EXPECT_TRUE(page.says("<title>0 to 2: 1000 KiB in 1000 messages</title></rect>"));
  EXPECT_TRUE(page.says("<title>n1 to &lt;i&gt;n2&lt;/i&gt;: 1000 KiB"));
  EXPECT_TRUE(page.says("&lt;/title&gt;&lt;i&gt;grid&lt;/i&gt;"));
}

TEST_F(ReportInABrowser, DrawsMeasurementsAndKeepsNamesText) {
  const tune::Candidate ring{"ring segment=0"};
  const tune::Candidate odd{"<i>tree</i> radix=\"4"};
  tune::Measurements measurements;
  measurements[{2, 4, 8, Collective::bcast}] = {
      {8, {ring, odd, {{odd, 10, 9}, {{"<i>tree</i> radix=2"}, 15, 9}, {ring, 20, 9}}, {{odd, 2, true}}}},
      {4096, {ring, ring, {{ring, 30, 9}, {odd, 90, 9}}}}};
  const Outcome page = open_page_of(quote(folder.write("site.rules.json", tune::to_json(measurements))));
  EXPECT_EQ(page.lines_with("<svg").size(), 2);
  EXPECT_EQ(page.lines_with("<polyline").size(), 3);  // two algorithms and the default
  EXPECT_TRUE(page.says(">2.00x</text>"));
  EXPECT_TRUE(page.says("<title>2x4 at 4K: ring segment=0, 30 us, the default</title>"));
  EXPECT_TRUE(page.says("<title>&lt;i&gt;tree&lt;/i&gt; radix=\"4 at 8: 10 us</title></circle>"));
  EXPECT_TRUE(page.never_says("radix=2"));
}

}  // namespace
}  // namespace tutti::test
