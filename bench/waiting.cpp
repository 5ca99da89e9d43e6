// What a long wait costs, and whether it slows the waiting rank's other traffic: mpirun -n 2 [tutti run]
// waiting.
#include <mpi.h>

#include <chrono>
#include <ctime>
#include <functional>
#include <print>
#include <thread>
#include <vector>

namespace {

using namespace std::chrono_literals;

int rank = 0;

/// The ranks must share a machine, if not a host.
double seconds_on(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

void wait_for_a_late_rank(std::chrono::milliseconds lateness, int times) {
  double busy = 0;
  double added = 0;
  for (int time = 0; time < times; ++time) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) std::this_thread::sleep_for(lateness + time * 37us);
    const double used = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
    double arrival = seconds_on();
    MPI_Allreduce(MPI_IN_PLACE, &arrival, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    added += seconds_on() - arrival;
    busy += seconds_on(CLOCK_PROCESS_CPUTIME_ID) - used;
  }
  const double waited = std::chrono::duration<double>(lateness).count() * times;
  if (rank == 0)
    std::print("wait of {}: {:.1f}% of a core, and waking up adds {:.2f}%\n", lateness, 100 * busy / waited,
               100 * added / waited);
}

/// Rank 1 works once rank 0 has long been waiting in a barrier.
void work_on_a_waiting_rank(const char* what, const std::function<void()>& work) {
  if (rank == 1) {
    std::this_thread::sleep_for(300ms);
    const double start = seconds_on();
    work();
    std::print("{}: {:.1f} ms\n", what, (seconds_on() - start) * 1e3);
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

}  // namespace

int main() {
  MPI_Init(nullptr, nullptr);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  wait_for_a_late_rank(4000ms, 1);
  wait_for_a_late_rank(100ms, 10);
  wait_for_a_late_rank(10ms, 50);

  // With holes, the receiver must unpack it piece by piece.
  constexpr int doubles = 16 << 20;
  std::vector<double> data(std::size_t{2} * doubles);
  MPI_Datatype holes = MPI_DATATYPE_NULL;
  MPI_Type_vector(doubles / 64, 64, 128, MPI_DOUBLE, &holes);
  MPI_Type_commit(&holes);
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) MPI_Irecv(data.data(), 1, holes, 1, 0, MPI_COMM_WORLD, &request);
  work_on_a_waiting_rank("128 MiB with holes to a waiting rank",
                         [&] { MPI_Ssend(data.data(), 1, holes, 0, 0, MPI_COMM_WORLD); });
  MPI_Wait(&request, MPI_STATUS_IGNORE);

  constexpr int messages = 5000;
  std::vector<MPI_Request> requests(rank == 0 ? messages : 0);
  for (MPI_Request& each : requests) MPI_Irecv(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, &each);
  work_on_a_waiting_rank("5000 round trips to a waiting rank", [] {
    for (int message = 0; message < messages; ++message) MPI_Ssend(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
  });
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
  MPI_Type_free(&holes);
  MPI_Finalize();
}
