// mpi_suite: GoogleTest on every rank of a job. docs/testing.md lists the options.
#include <getopt.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <format>
#include <mutex>
#include <print>

#include "tests/mpi/suite.hpp"

namespace tutti::test {
namespace {

Options given;
MPI_Comm everyone = MPI_COMM_WORLD;
int own_rank = 0;

std::array<char, 1024> last_words{};
std::size_t last_words_size = 0;

void say_last_words(int signal) {
  std::ignore = write(STDERR_FILENO, last_words.data(), last_words_size);
  if (signal == SIGALRM) _exit(1);
}

struct sigaction earlier_crash_handler{};

/// Open MPI's backtrace, or a sanitizer's, follows when the faulting instruction runs again.
void on_crash(int signal) {
  say_last_words(signal);
  sigaction(SIGSEGV, &earlier_crash_handler, nullptr);
}

void start_watchdog() {
  std::signal(SIGALRM, say_last_words);
  struct sigaction action{};
  action.sa_handler = on_crash;
  sigaction(SIGSEGV, &action, &earlier_crash_handler);
}

/// Each rank prints its own failures, and rank 0 a summary.
class RankPrinter : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& test) override {
    test_ = std::format("{}.{}", test.test_suite_name(), test.name());
    announce("");
  }

  void OnTestPartResult(const testing::TestPartResult& result) override {
    constexpr int most_failures = 100;
    if (!result.failed() || ++failures_ > most_failures) return;
    std::string message = result.message();
    std::replace(message.begin(), message.end(), '\n', ' ');  // the ranks' lines interleave
    std::print(stderr, "FAILED {} on rank {}, line {}: {}\n", test_, own_rank, result.line_number(), message);
  }

  void OnTestProgramEnd(const testing::UnitTest& tests) override {
    if (own_rank != 0) return;
    std::print("rank 0 ran {} tests: {} failed, {} skipped\n", tests.test_to_run_count(),
               tests.failed_test_count(), tests.skipped_test_count());
  }

  std::string test_;
  int failures_ = 0;
};

void parse_options(int argc, char** argv) {
  const std::array<option, 11> known{{{"seed", required_argument, nullptr, 's'},
                                      {"cases", required_argument, nullptr, 'n'},
                                      {"case", required_argument, nullptr, 'c'},
                                      {"soak-calls", required_argument, nullptr, 'k'},
                                      {"refuse", required_argument, nullptr, 'r'},
                                      {"verbose", no_argument, nullptr, 'v'},
                                      {"threads", no_argument, nullptr, 't'},
                                      {"real-gpu", no_argument, nullptr, 'G'},
                                      {"exact-room", no_argument, nullptr, 'e'},
                                      {"session", no_argument, nullptr, 'S'}}};
  for (int letter = 0; (letter = getopt_long(argc, argv, "", known.data(), nullptr)) != -1;) {
    switch (letter) {
      case 's': given.seed = std::stoull(optarg); break;
      case 'n': given.cases = std::stoi(optarg); break;
      case 'c': given.only_case = std::stoi(optarg); break;
      case 'k': given.soak_calls = std::stoi(optarg); break;
      case 'r': given.refused_call = optarg; break;
      case 'v': given.verbose = true; break;
      case 't': given.threads = true; break;
      case 'e': given.exact_room = true; break;
      case 'G': given.real_gpu = true; break;
      case 'S': given.session = true; break;
      default: throw std::invalid_argument("see docs/testing.md for the options");
    }
  }
}

/// Returns the function that ends MPI.
std::function<void()> start_mpi() {
  if (!given.session) {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, given.threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    return MPI_Finalize;
  }
#if OMPI_MAJOR_VERSION < 5
  throw std::invalid_argument("--session needs Open MPI 5");
#else
  MPI_Session session = MPI_SESSION_NULL;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "mpi_suite", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &everyone);
  MPI_Group_free(&group);
  return [session]() mutable {
    MPI_Comm_free(&everyone);
    MPI_Session_finalize(&session);
  };
#endif
}

int run_suite(int argc, char** argv) {
  register_matrix();
  testing::InitGoogleTest(&argc, argv);
  parse_options(argc, argv);
  if (!given.refused_call.empty()) refuse_system_call(given.refused_call);
  const auto end_mpi = start_mpi();
  own_rank = rank_in(everyone);
  start_watchdog();

  testing::UnitTest& tests = *testing::UnitTest::GetInstance();
  delete tests.listeners().Release(tests.listeners().default_result_printer());
  tests.listeners().Append(new RankPrinter);
  const bool passed = RUN_ALL_TESTS() == 0;
  announce("the end of MPI");
  end_mpi();
  if (tests.test_to_run_count() == 0) throw std::invalid_argument("the filter matches no test");
  // Callbacks that run inside MPI_Finalize fail outside any test.
  return passed && tests.Passed() ? 0 : 1;
}

}  // namespace

const Options& options() { return given; }

MPI_Comm world() { return everyone; }

void announce(const std::string& activity, unsigned seconds_allowed) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const testing::TestInfo* test = testing::UnitTest::GetInstance()->current_test_info();
  const std::string line =
      test == nullptr ? activity : std::format("{}.{} {}", test->test_suite_name(), test->name(), activity);
  if (given.verbose && own_rank == 0) std::print(stderr, "{}\n", line);
  last_words_size =
      std::format("rank {} stopped in {}\n", own_rank, line).copy(last_words.data(), last_words.size());
  alarm(seconds_allowed);
}

}  // namespace tutti::test

int main(int argc, char** argv) try {
  return tutti::test::run_suite(argc, argv);
} catch (const std::exception& error) {
  std::print(stderr, "mpi_suite: {}\n", error.what());
  return 2;
}
