// What a collective component costs besides the time of its calls. Plain MPI; docs/bench.md describes it.
#include <mpi.h>

#include <algorithm>
#include <array>
#include <format>
#include <fstream>
#include <functional>
#include <limits>
#include <map>
#include <print>
#include <stdexcept>
#include <string>
#include <vector>

#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5
#include <mpi-ext.h>
#define MPI_Allreduce_init MPIX_Allreduce_init
#endif

namespace {

int rank = 0;
int ranks = 0;

void require(bool holds, const char* complaint) {
  if (!holds) throw std::runtime_error(complaint);
}

/// PSS and RSS in MiB, summed over the ranks.
std::array<double, 2> job_memory() {
  // PSS depends on what the other ranks have touched.
  MPI_Barrier(MPI_COMM_WORLD);
  std::array<double, 2> kibibytes{};
  std::ifstream totals("/proc/self/smaps_rollup");
  for (std::string word; totals >> word;) {
    if (word == "Pss:") totals >> kibibytes[0];
    if (word == "Rss:") totals >> kibibytes[1];
  }
  require(kibibytes[0] > 0, "cannot read /proc/self/smaps_rollup");
  MPI_Allreduce(MPI_IN_PLACE, kibibytes.data(), 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return {kibibytes[0] / 1024, kibibytes[1] / 1024};
}

void show_growth(int count, const char* things, const std::function<void()>& make) {
  const auto before = job_memory();
  make();
  const auto after = job_memory();
  if (rank != 0) return;
  std::println("{} {} on {} ranks: {:.1f} MiB PSS, {:.1f} MiB RSS", count, things, ranks,
               after[0] - before[0], after[1] - before[1]);
}

void persistent_requests(int count) {
  constexpr int elements = (48 << 10) / sizeof(double);
  const std::vector<double> input(elements, 1);
  std::vector outputs(count, std::vector<double>(elements, -1));
  std::vector<MPI_Request> requests(count);
  show_growth(count, "persistent allreduces of 48 KiB", [&] {
    for (int index = 0; index < count; ++index) {
      MPI_Allreduce_init(input.data(), outputs[index].data(), elements, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD,
                         MPI_INFO_NULL, &requests[index]);
    }
    // A request may take more once it has run a few times.
    for (int round = 0; round < 20; ++round) {
      for (MPI_Request& request : requests) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
      }
    }
  });
  for (MPI_Request& request : requests) MPI_Request_free(&request);
  for (const auto& output : outputs) require(output.back() == ranks, "a wrong sum");
}

/// Microseconds for a call, in the best of several loops.
double fastest_allreduce(MPI_Comm communicator) {
  constexpr int calls = 1000;
  double least = std::numeric_limits<double>::infinity();
  for (int loop = 0, value = 0; loop < 20; ++loop) {
    const double start = MPI_Wtime();
    for (int call = 0; call < calls; ++call)
      MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, communicator);
    least = std::min(least, MPI_Wtime() - start);
  }
  return least / calls * 1e6;
}

void live_communicators(int count) {
  std::vector<MPI_Comm> communicators(count);
  show_growth(count, "live communicators", [&] {
    for (MPI_Comm& communicator : communicators) {
      MPI_Comm_dup(MPI_COMM_WORLD, &communicator);
      int sum = 1;
      MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, communicator);
      MPI_Bcast(&sum, 1, MPI_INT, 0, communicator);
      MPI_Barrier(communicator);
      require(sum == ranks, "a wrong sum");
    }
  });
  const double first = fastest_allreduce(communicators.front());
  const double last = fastest_allreduce(communicators.back());
  if (rank == 0)
    std::println("an allreduce of 4 bytes: {:.3f} us on the first, {:.3f} us on the last", first, last);
  for (MPI_Comm& communicator : communicators) MPI_Comm_free(&communicator);
}

/// Rank 0 runs `action` while the others wait in a barrier.
void time_beside_barrier(int count, const std::string& what, const std::function<void()>& action) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) {
    const double start = MPI_Wtime();
    for (int index = 0; index < count; ++index) action();
    std::println("{:9.2f} us for {}", (MPI_Wtime() - start) / count * 1e6, what);
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

void traffic_to_a_waiting_rank(int count) {
  require(ranks > 1, "waiting needs two ranks");
  for (const int bytes : {8, 64 << 10}) {
    // A thousand short ones take no longer than one of the scheduler's turns.
    const int messages = bytes == 8 ? 100 * count : count;
    std::vector<char> data(std::size_t{1} * bytes * messages, 'x');
    std::vector<MPI_Request> receives(rank == 1 ? messages : 0);
    for (std::size_t index = 0; index < receives.size(); ++index)
      MPI_Irecv(&data[index * bytes], bytes, MPI_CHAR, 0, 0, MPI_COMM_WORLD, &receives[index]);
    time_beside_barrier(messages, std::format("an MPI_Isend of {} bytes and its wait", bytes), [&] {
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Isend(data.data(), bytes, MPI_CHAR, 1, 0, MPI_COMM_WORLD, &request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    });
    MPI_Waitall(static_cast<int>(receives.size()), receives.data(), MPI_STATUSES_IGNORE);
  }

  std::array<long, 2> exposed{};
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(exposed.data(), sizeof exposed, sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  const auto time_locked = [&](const char* call, const std::function<void()>& access) {
    time_beside_barrier(count, std::format("an {} with its lock and unlock", call), [&] {
      MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window);
      access();
      MPI_Win_unlock(1, window);
    });
  };
  const long one = 1;
  long fetched = 0;
  time_locked("MPI_Put", [&] { MPI_Put(&one, 1, MPI_LONG, 1, 0, 1, MPI_LONG, window); });
  time_locked("MPI_Fetch_and_op", [&] { MPI_Fetch_and_op(&one, &fetched, MPI_LONG, 1, 1, MPI_SUM, window); });
  MPI_Win_free(&window);
  require(rank != 0 || fetched == count - 1, "a wrong count");
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  try {
    const std::map<std::string, std::pair<void (*)(int), int>> measurements{
        {"requests", {persistent_requests, 1000}},
        {"communicators", {live_communicators, 2000}},
        {"waiting", {traffic_to_a_waiting_rank, 1000}}};
    constexpr const char* usage = "usage: side_effects requests|communicators|waiting [COUNT]";
    require((argc == 2 || argc == 3) && measurements.contains(argv[1]), usage);
    const auto [measure, usual_count] = measurements.at(argv[1]);
    const int count = argc == 3 ? std::stoi(argv[2]) : usual_count;
    require(count > 0, usage);
    measure(count);
  } catch (const std::exception& error) {
    std::println(stderr, "side_effects: {}", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
