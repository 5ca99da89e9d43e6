#include "tests/support/job.hpp"

#include <mpi.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <format>
#include <fstream>
#include <sstream>
#include <system_error>

namespace tutti::test {
namespace {

testing::AssertionResult verdict(bool holds, std::string_view expectation, const Outcome& outcome) {
  return testing::AssertionResult(holds) << (holds ? "" : "expected ") << expectation << '\n' << outcome;
}

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

/// Open MPI's monitoring writes "E <from> <to> <bytes> bytes <count> msgs sent" for each pair of ranks.
Traffic read_traffic(const Folder& folder, std::size_t ranks) {
  Traffic traffic;
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    for (const std::string& line : lines_of(read_file(folder.path(std::format("sent.{}.prof", rank))))) {
      std::istringstream fields(line);
      std::string kind;
      std::string unit;
      std::pair<int, int> pair;
      Sent sent;
      fields >> kind >> pair.first >> pair.second >> sent.bytes >> unit >> sent.messages;
      if (kind == "E") traffic[pair] = sent;
    }
  }
  return traffic;
}

int host_count(const Placement& placement) { return *std::max_element(placement.begin(), placement.end()); }

std::string placement_options(const Placement& placement) {
  if (host_count(placement) == 0) return std::format("-n {}", placement.size());
  std::string hosts;
  for (const int host : placement) hosts += std::format("{}n{}", hosts.empty() ? "" : ",", host);
  return std::format("-n {} -H {} --map-by seq", placement.size(), hosts);
}

}  // namespace

std::string built(std::string_view name) { return std::format("{}/{}", BUILD_DIR, name); }

std::string source_file(std::string_view name) { return std::format("{}/{}", SOURCE_DIR, name); }

std::string quote(std::string_view word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("+,-./:=_").find(static_cast<char>(c)) != std::string::npos;
  };
  if (!word.empty() && std::all_of(word.begin(), word.end(), is_plain)) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + '\'';
}

std::string read_file(const std::string& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

std::string ompi_info() { return OMPI_INFO; }

std::string older_compiler() { return OLDER_CXX; }

std::string mpi_flags() { return MPI_FLAGS; }

int open_mpi_major_version() { return OMPI_MAJOR_VERSION; }

Folder::Folder() : path_(std::filesystem::temp_directory_path() / "tutti-test.XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::system_error(errno, std::generic_category(), path_);
}

Folder::~Folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string Folder::path(std::string_view name) const { return std::format("{}/{}", path_, name); }

std::string Folder::write(std::string_view name, std::string_view content) const {
  std::ofstream(path(name), std::ios::binary) << content;
  return path(name);
}

testing::AssertionResult Outcome::succeeded() const { return verdict(status == 0, "success", *this); }

testing::AssertionResult Outcome::failed() const {
  return verdict(status != 0 && !timed_out, "an error exit", *this);
}

testing::AssertionResult Outcome::says(std::string_view text) const {
  return verdict((out + err).find(text) != std::string::npos, std::format("\"{}\"", text), *this);
}

testing::AssertionResult Outcome::never_says(std::string_view text) const {
  return verdict(!says(text), std::format("no \"{}\"", text), *this);
}

std::vector<std::string> Outcome::lines_with(std::string_view text) const {
  std::vector<std::string> lines = lines_of(out + err);
  std::erase_if(lines, [text](const std::string& line) { return line.find(text) == std::string::npos; });
  return lines;
}

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  stream << "$ " << outcome.command << '\n';
  for (const std::string& line : lines_of(outcome.out + outcome.err)) stream << "| " << line << '\n';
  return stream << (outcome.timed_out ? "stopped by the watchdog" : std::format("exit {}", outcome.status));
}

std::ostream& operator<<(std::ostream& stream, const Sent& sent) {
  return stream << sent.bytes << " bytes in " << sent.messages << " messages";
}

Outcome run_shell(const std::string& script, std::chrono::seconds limit) {
  const Folder folder;
  // GoogleTest's variables would reach the test programs that a job starts.
  const std::string line = std::format(
      // Open MPI leaks, and a preloaded test double comes before the sanitizer's library.
      "export ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0:quarantine_size_mb=16; "
      "unset GTEST_FILTER GTEST_OUTPUT GTEST_TOTAL_SHARDS GTEST_SHARD_INDEX; "
      "timeout --kill-after=5 {} sh -c {} </dev/null >{} 2>{}",
      limit.count(), quote(script), quote(folder.path("out")), quote(folder.path("err")));
  const auto start = std::chrono::steady_clock::now();
  const int status = std::system(line.c_str());
  return {.command = script,
          .status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          .timed_out = std::chrono::steady_clock::now() - start >= limit,
          .out = read_file(folder.path("out")),
          .err = read_file(folder.path("err"))};
}

Placement one_host(int ranks) { return Placement(static_cast<std::size_t>(ranks)); }

Placement blocks(int hosts, int ranks_per_host) {
  Placement placement;
  for (int host = 1; host <= hosts; ++host) placement.insert(placement.end(), ranks_per_host, host);
  return placement;
}

std::string mpirun_line(const Job& job) {
  std::map<std::string, std::string> mca = job.mca;
  mca.emplace("mpi_yield_when_idle", "1");  // test hosts do not know that they share their cores
  mca.emplace("btl_tcp_if_include", host_count(job.placement) == 0 ? "lo" : "eth0");
  std::string line =
      MPIRUN " --allow-run-as-root --oversubscribe --bind-to none " + placement_options(job.placement);
  for (const auto& [name, value] : mca) line += std::format(" -x OMPI_MCA_{}={}", name, quote(value));
  if (!job.in_each_rank.empty()) line += " sh -c " + quote(job.in_each_rank + "\nexec \"$@\"") + " sh";
  if (job.with_tutti) line += ' ' + quote(built("tutti")) + " run";
  for (const std::string& word : job.command) line += ' ' + quote(word);
  return line;
}

Outcome run(Job job) {
  const Folder folder;
  if (job.counts_messages) {
    job.mca.insert({{"pml_monitoring_enable", "1"},
                    {"pml_monitoring_enable_output", "3"},
                    {"pml_monitoring_filename", folder.path("sent")}});
  }
  std::string script = mpirun_line(job);
  if (!job.before.empty() || !job.after.empty()) {
    script = "sh -c " + quote(std::format("set -e\n{}\nset +e\n{}\nstatus=$?\n{}\nexit $status", job.before,
                                          script, job.after));
  }
  if (has_test_hosts()) {
    script = std::format("{} {}{} {}", quote(source_file("tests/cluster.sh")),
                         job.rate.empty() ? "" : "--rate " + quote(job.rate) + ' ', host_count(job.placement),
                         script);
  }
  Outcome outcome = run_shell("exec " + script, job.limit);
  if (job.counts_messages) outcome.traffic = read_traffic(folder, job.placement.size());
  return outcome;
}

bool has_test_hosts() {
  constexpr int unavailable = 77;
  static const bool available =
      run_shell(quote(source_file("tests/cluster.sh")) + " 0 true").status != unavailable;
  return available;
}

void OnTestHosts::SetUp() {
  if (!has_test_hosts()) GTEST_SKIP() << needs_test_hosts;
}

}  // namespace tutti::test
