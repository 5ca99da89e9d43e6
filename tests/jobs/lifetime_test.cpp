// Tutti's state lasts as long as MPI does, whatever the program has torn down by then.
#include "tests/jobs/programs.hpp"

namespace tutti::test {
namespace {

TEST(Lifetime, MpiWorksInExitHandlersAndDestructors) {
  const Folder folder;
  const Outcome job = run({.command = {built("at_exit")},
                           .mca = {traced,
                                   with_rules("bcast bytes=1.. -> binomial"),
                                   {"coll_tutti_profile", folder.path("job.json")}},
                           // Freed memory is overwritten, so that using it shows.
                           .in_each_rank = "export GLIBC_TUNABLES=glibc.malloc.perturb=165:"
                                           "glibc.malloc.tcache_count=0"});
  EXPECT_TRUE(job.succeeded());
  EXPECT_EQ(job.lines_with("finalized").size(), 2) << job;
  EXPECT_TRUE(job.says("-> binomial"));
  EXPECT_NE(read_file(folder.path("job.json")).find("reduce_scatter"), std::string::npos);
}

}  // namespace
}  // namespace tutti::test
