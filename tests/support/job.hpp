// Runs commands and real mpirun jobs for tests, under a watchdog.
#pragma once

#include <gtest/gtest.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tutti::test {

#ifdef __SANITIZE_ADDRESS__
inline constexpr bool is_sanitized = true;
#else
inline constexpr bool is_sanitized = false;
#endif

/// The absolute path of a built file, such as "tutti".
std::string built(std::string_view name);
/// The absolute path of a file of the project, such as "rules/default.rules".
std::string source_file(std::string_view name);
/// One word for the shell.
std::string quote(std::string_view word);
std::string read_file(const std::string& path);
/// The ompi_info of the Open MPI under test.
std::string ompi_info();
/// A g++ before 16, or nothing.
std::string older_compiler();
/// What a compiler needs to build a program with the Open MPI under test.
std::string mpi_flags();
/// 4 or 5.
int open_mpi_major_version();

/// A temporary folder, which all test hosts see.
class Folder {
 public:
  Folder();
  ~Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;

  std::string path(std::string_view name = {}) const;
  /// Returns the file's path.
  std::string write(std::string_view name, std::string_view content) const;

 private:
  std::string path_;
};

struct Sent {
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;

  bool operator==(const Sent&) const = default;
};
/// By sender and receiver, as ranks of MPI_COMM_WORLD.
using Traffic = std::map<std::pair<int, int>, Sent>;

struct Outcome {
  std::string command;
  int status = 0;
  bool timed_out = false;
  std::string out{};
  std::string err{};
  Traffic traffic{};  ///< with Job::counts_messages

  /// For EXPECT_TRUE. On failure, these show the command and its output.
  testing::AssertionResult succeeded() const;
  /// Ended by itself, with an error.
  testing::AssertionResult failed() const;
  testing::AssertionResult says(std::string_view text) const;
  testing::AssertionResult never_says(std::string_view text) const;
  /// The lines of both streams that contain `text`.
  std::vector<std::string> lines_with(std::string_view text) const;
};

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);
std::ostream& operator<<(std::ostream& stream, const Sent& sent);

Outcome run_shell(const std::string& script, std::chrono::seconds limit = std::chrono::seconds(120));

/// The host of each rank: 1 is n1. Host 0 is the one that runs mpirun, and does not mix with the others.
using Placement = std::vector<int>;
Placement one_host(int ranks);
/// `hosts` x `ranks_per_host`, with consecutive ranks on each host.
Placement blocks(int hosts, int ranks_per_host);

struct Job {
  Placement placement = one_host(2);
  std::vector<std::string> command{};
  /// MCA parameters, by name.
  std::map<std::string, std::string> mca{};
  bool with_tutti = true;  ///< start the command through `tutti run`
  /// Count the point-to-point messages of the whole job with Open MPI's monitoring, which shows what ran
  /// whatever the trace says.
  bool counts_messages = false;
  std::string rate{};  ///< of each host's link, such as "200mbit"
  /// Shell commands to run before and after mpirun. `on n2 COMMAND` runs a command on a test host.
  std::string before{};
  std::string after{};
  /// Shell commands that each rank runs before it starts. $OMPI_COMM_WORLD_RANK tells the ranks apart.
  std::string in_each_rank{};
  std::chrono::seconds limit{120};
};

Outcome run(Job job);

/// The mpirun command alone, for a second job in another's `before`.
std::string mpirun_line(const Job& job);

bool has_test_hosts();
inline constexpr const char* needs_test_hosts = "test hosts need root or unprivileged user namespaces";

/// The fixture for jobs on several hosts, or with `before` and `after`. Skips where there are no namespaces.
class OnTestHosts : public testing::Test {
 protected:
  void SetUp() override;
};

}  // namespace tutti::test
