// Tutti in processes that it was not built for: with an older C++ runtime, another Open MPI or a GPU.

#include <algorithm>
#include <filesystem>
#include <format>
#include <ranges>

#include "tests/jobs/programs.hpp"

namespace tutti::test {
namespace {

namespace fs = std::filesystem;

constexpr const char* by_ring = "allreduce -> ring";

std::string first_line_of(const std::string& script) {
  const std::string out = run_shell(script).out;
  return out.substr(0, out.find('\n'));
}

/// A checked allreduce that shows in the trace if Tutti serves it, with `variables` set in the program alone.
Job allreduce_with(std::vector<std::string> variables) {
  variables.insert(variables.begin(), "env");
  variables.append_range(one_call("allreduce"));
  return {.command = variables, .mca = {traced, with_rules(by_ring)}};
}

std::string preloaded(std::string_view stand_in) {
  return std::format("LD_PRELOAD={}/{}.so", built("tests/doubles/.libs"), stand_in);
}

void expect_stock_and_one_message(const Outcome& job, std::string_view cause) {
  EXPECT_TRUE(job.succeeded());
  EXPECT_EQ(job.lines_with("tutti").size(), 1) << job;
  EXPECT_TRUE(job.says(cause));
  EXPECT_TRUE(job.says("; stepping aside. Build Tutti again"));
}

class OlderRuntime : public testing::Test {
 protected:
  void SetUp() override {
    if (older_compiler().empty()) GTEST_SKIP() << "needs a g++ before 16, such as g++-12";
    if (is_sanitized) GTEST_SKIP() << "the sanitizers bring their own C++ runtime";
    // The plain name may lead to a newer library that was installed beside the compiler's.
    const fs::path system = fs::canonical(first_line_of(older_compiler() + " -print-file-name=libstdc++.so"));
    fs::path oldest = system;
    for (const fs::path& file : fs::directory_iterator(system.parent_path())) {
      if (file.filename().string().starts_with("libstdc++.so.6.0.")) oldest = std::min(oldest, file);
    }
    fs::create_symlink(oldest, folder_.path("libstdc++.so.6"));
    fs::create_symlink(system.parent_path() / "libgcc_s.so.1", folder_.path("libgcc_s.so.1"));
  }

  void expect_undisturbed(const std::string& link_flags, const std::string& in_each_rank) const {
    ASSERT_TRUE(run_shell(std::format("{} -std=c++17 -DOMPI_SKIP_MPICXX {} -o {} {} {}", older_compiler(),
                                      quote(source_file("tests/mpi/older_program.cpp")),
                                      folder_.path("program"), link_flags, mpi_flags()))
                    .succeeded());
    // The profile cannot be written, so Tutti throws and catches while the program handles its own exception.
    const Outcome job =
        run({.command = {folder_.path("program")},
             .mca = {traced, with_rules(by_ring), {"coll_tutti_profile", folder_.path("absent/profile")}},
             .in_each_rank = in_each_rank});
    EXPECT_TRUE(job.succeeded());
    EXPECT_TRUE(job.says("-> ring"));
    EXPECT_TRUE(job.says("No such file or directory"));
    const std::string line = std::format("runtime={} sum=aa_aa uncaught=1 caught=own uncaught=0\n",
                                         folder_.path("libstdc++.so.6"));
    EXPECT_EQ(job.out, line + line) << job;
  }

  Folder folder_;
};

TEST_F(OlderRuntime, InTheProgramsRunPath) { expect_undisturbed("-Wl,-rpath," + folder_.path(), ""); }

TEST_F(OlderRuntime, InTheLibraryPath) { expect_undisturbed("", "export LD_LIBRARY_PATH=" + folder_.path()); }

TEST(OwnRuntime, IsNeitherImportedNorExported) {
  if (is_sanitized) GTEST_SKIP() << "the sanitizers bring their own C++ runtime";
  for (const char* file : {"tutti", ".libs/mca_coll_tutti.so"}) {
    const Outcome dynamic = run_shell("readelf --wide --dynamic --dyn-syms " + quote(built(file)));
    EXPECT_TRUE(dynamic.says("libc.so"));
    for (const char* part : {"libstdc++", "GLIBCXX", "CXXABI", " _ZN", " _ZSt", " _Znw", "__gxx_personality"})
      EXPECT_EQ(dynamic.lines_with(part), std::vector<std::string>()) << file;
  }
}

TEST(OtherOpenMpi, TheNextPatchReleaseRunsOnStock) {
  expect_stock_and_one_message(run(allreduce_with({preloaded("other_build"), "OTHER_BUILD=patch"})),
                               "but loaded into Open MPI v");
}

TEST(OtherOpenMpi, OtherConfigureOptionsRunOnStock) {
  for (const std::string structure : {"opal_convertor_t", "mca_coll_base_module_t", "opal_list_t"}) {
    expect_stock_and_one_message(run(allreduce_with({preloaded("other_build"), "OTHER_BUILD=" + structure})),
                                 structure + " has");
  }
}

TEST(OtherOpenMpi, OnSomeRanksSendsAllRanksToStock) {
  for (const char* ranks : {"0", "3", "1|2"}) {
    const std::string pretend =
        std::format("case $OMPI_COMM_WORLD_RANK in {}) export {} OTHER_BUILD=patch; esac; exec \"$@\"", ranks,
                    preloaded("other_build"));
    std::vector<std::string> command{"sh", "-c", pretend, "sh"};
    command.append_range(one_call("allreduce"));
    const Outcome job = run({.placement = has_test_hosts() ? blocks(2, 2) : one_host(4), .command = command});
    expect_stock_and_one_message(job, "but loaded into");
  }
}

TEST(OtherOpenMpi, AJobThatNamesTuttiStillRuns) {
  Job job = allreduce_with({preloaded("other_build"), "OTHER_BUILD=patch"});
  job.mca["coll"] = "tutti,basic,libnbc,self";
  expect_stock_and_one_message(run(job), "but loaded into");
}

TEST(OtherOpenMpi, TheProgramKeepsItsOwnComponents) {
  // Moving its component folder makes this Open MPI a second installation, with one more component.
  const Folder moved;
  const std::string own = first_line_of(ompi_info() + " --path pkglibdir --parsable | cut -d: -f3");
  for (const fs::path& file : fs::directory_iterator(own))
    fs::create_symlink(file, moved.path(file.filename().string()));
  fs::create_symlink(built("tests/doubles/.libs/mca_coll_foreign.so"), moved.path("mca_coll_foreign.so"));
  Job request = allreduce_with({"OPAL_PKGLIBDIR=" + moved.path()});
  request.in_each_rank = "unset OMPI_MCA_mca_base_component_path";  // Debian 13's mpirun sets it
  const Outcome job = run(request);
  EXPECT_TRUE(job.succeeded());
  EXPECT_TRUE(job.says("the foreign component was loaded"));
}

TEST(OtherOpenMpi, RealInstallationsRunOnStock) {
  const char* prefixes = std::getenv("TUTTI_TEST_OTHER_OPEN_MPI");
  if (prefixes == nullptr) GTEST_SKIP() << "TUTTI_TEST_OTHER_OPEN_MPI names no other installations";
  for (const auto name : std::views::split(std::string_view(prefixes), ':')) {
    const std::string prefix(std::string_view{name});
    const Folder folder;
    ASSERT_TRUE(run_shell(std::format("OMPI_CC=gcc {}/bin/mpicc {} -o {}", quote(prefix),
                                      quote(source_file("examples/pi.c")), folder.path("pi")))
                    .succeeded());
    // With the library path, as an environment module sets it, `tutti` itself gets the other libmpi.
    for (const std::string& library_path : {std::string(), prefix + "/lib"}) {
      const Outcome job = run_shell(std::format(
          "{}/bin/mpirun --allow-run-as-root --oversubscribe -n 2 --mca pml ob1 --mca btl self,tcp "
          "--mca btl_tcp_if_include lo --mca coll_tutti_trace 1 env LD_LIBRARY_PATH={} {} run {}",
          quote(prefix), quote(library_path), quote(built("tutti")), folder.path("pi")));
      expect_stock_and_one_message(job, "tutti: built for");
      EXPECT_TRUE(job.says("pi is 3.141592654"));
    }
  }
}

/// No GPU takes part: tests/doubles/gpu_runtime.c stands in for one.
class UnderUcx : public testing::Test {
 protected:
  void SetUp() override {
    if (!run_shell(ompi_info() + " --parsable").says("mca:pml:ucx:"))
      GTEST_SKIP() << "Open MPI lacks pml/ucx";
  }

  static Job job_with(const std::vector<std::string>& variables) {
    Job job = allreduce_with(variables);
    job.mca.insert({{"pml", "ucx"}, {"pml_ucx_tls", "any"}, {"pml_ucx_devices", "any"}});
    job.in_each_rank = "export UCX_TLS=self,sysv";
    return job;
  }
};

TEST_F(UnderUcx, AGpuOnOneRankSendsAllRanksToStock) {
  Job job = job_with({preloaded("libhsa-runtime64")});
  job.in_each_rank += "; [ $OMPI_COMM_WORLD_RANK = 0 ] || export HAS_GPU=1";
  const Outcome outcome = run(job);
  EXPECT_TRUE(outcome.succeeded());
  EXPECT_TRUE(outcome.says("can reach a GPU"));
  EXPECT_TRUE(outcome.never_says("-> ring"));
}

TEST_F(UnderUcx, AJobWithoutAGpuKeepsTutti) {
  for (const Job& job : {job_with({}), job_with({preloaded("libhsa-runtime64")})}) {
    const Outcome outcome = run(job);
    EXPECT_TRUE(outcome.succeeded());
    EXPECT_TRUE(outcome.says("-> ring"));
  }
}

TEST(UnderOb1, AGpuThatMpiCannotReachKeepsTutti) {
  Job job = allreduce_with({preloaded("libhsa-runtime64"), "HAS_GPU=1"});
  job.mca["pml"] = "ob1";
  const Outcome outcome = run(job);
  EXPECT_TRUE(outcome.succeeded());
  EXPECT_TRUE(outcome.says("-> ring"));
}

}  // namespace
}  // namespace tutti::test
