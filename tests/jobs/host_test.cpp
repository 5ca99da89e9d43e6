// Tutti among Open MPI's other components and ways of starting processes.

#include <format>

#include "tests/jobs/programs.hpp"

namespace tutti::test {
namespace {

std::string with_tutti(const std::string& command) { return quote(built("tutti")) + " run " + command; }

TEST(Host, OmpiInfoExplainsEachParameter) {
  if (is_sanitized) GTEST_SKIP() << "ompi_info cannot load a component that needs AddressSanitizer";
  const Outcome info = run_shell(with_tutti(ompi_info() + " --param coll tutti --level 9 --parsable"));
  EXPECT_TRUE(info.succeeded());
  for (const char* name :
       {"priority", "profile", "rules", "rules_filename", "shared_memory", "strict", "trace"}) {
    const auto help = info.lines_with(std::format("param:coll_tutti_{}:help:", name));
    ASSERT_EQ(help.size(), 1) << name << '\n' << info;
    EXPECT_GT(help[0].size() - help[0].find(":help:"), 30) << help[0];
  }
}

TEST(Host, TheComponentExportsOnlyItsEntryPoints) {
  const Outcome symbols = run_shell("nm --dynamic --defined-only --format=just-symbols " +
                                    quote(built(".libs/mca_coll_tutti.so")));
  EXPECT_EQ(symbols.out, "mca_coll_tutti_component\ntutti_diagnose\n");
}

TEST(Host, ExcludingTuttiTurnsItOff) {
  const Outcome job = run({.command = one_call("allreduce"), .mca = {traced, {"coll", "^tutti"}}});
  EXPECT_TRUE(job.succeeded());
  EXPECT_TRUE(job.never_says("tutti:"));
}

TEST(Host, ASingletonRunsWithoutMpirun) {
  const std::string program =
      with_tutti(quote(built("mpi_suite")) + " --gtest_filter='Data.Each*:Finalize.*'");
  EXPECT_TRUE(run_shell(has_test_hosts() ? quote(source_file("tests/cluster.sh")) + " 0 " + program : program)
                  .succeeded());
}

TEST(Host, OtherComponentsStackOnTopOrAreLeftOut) {
  const std::map<std::string, std::string> stacks[] = {
      {traced, {"coll_sync_barrier_before", "2"}, {"coll_sync_barrier_after", "3"}},
      {traced, {"pml_monitoring_enable", "2"}},
      {traced, {"coll", "^tuned"}},
      {traced, {"coll_han_priority", "40"}}};
  for (const auto& mca : stacks) {
    const Outcome job = run({.placement = has_test_hosts() ? blocks(2, 2) : one_host(4),
                             .command = suite("Communicators.Reordered:Communicators.LeftUnfreed"),
                             .mca = mca});
    EXPECT_TRUE(job.succeeded());
    EXPECT_TRUE(job.says("tutti: allreduce mode=blocking"));
  }
}

TEST(Host, SpawnedAndConnectedJobsWorkTogether) {
  const Outcome job = run({.command = suite("Spawn.*"), .mca = {traced}});
  EXPECT_TRUE(job.succeeded());
  EXPECT_EQ(job.lines_with("0 failed").size(), 2) << job;
  EXPECT_TRUE(job.says("knomial radix=3"));
}

}  // namespace
}  // namespace tutti::test
