// Long calls on stock and on Tutti, in turn: their time and memory on data with holes, and how far they get
// while the program computes. docs/bench.md describes it.
#include <mpi.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <fstream>
#include <functional>
#include <print>
#include <string>
#include <thread>
#include <vector>

namespace {

using std::chrono::milliseconds;

int rank = 0;
int ranks = 0;
/// Stock's, then Tutti's.
std::array<MPI_Comm, 2> contenders{};

double largest(double value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, contenders[0]);
  return value;
}

double status_mebibytes(const std::string& field) {
  std::ifstream status("/proc/self/status");
  double kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == field) status >> kibibytes;
  }
  return kibibytes / 1024;
}

/// The median of each contender's rounds.
std::array<double, 2> compare(int rounds, const std::function<double(MPI_Comm)>& measure) {
  std::array<std::vector<double>, 2> readings;
  for (int turn = 0; turn < 2 * rounds; ++turn) {
    MPI_Barrier(contenders[0]);
    readings[turn % 2].push_back(largest(measure(contenders[turn % 2])));
  }
  for (std::vector<double>& each : readings) std::ranges::sort(each);
  return {readings[0][rounds / 2], readings[1][rounds / 2]};
}

void show_time_and_memory(const std::string& name, int rounds, const std::function<void(MPI_Comm)>& call) {
  // First, since a library may keep what it has allocated.
  const auto memory = compare(1, [&](MPI_Comm comm) {
    std::ofstream("/proc/self/clear_refs") << "5";
    const double before = status_mebibytes("VmRSS:");
    call(comm);
    return status_mebibytes("VmHWM:") - before;
  });
  const auto time = compare(rounds, [&](MPI_Comm comm) {
    const double start = MPI_Wtime();
    call(comm);
    return (MPI_Wtime() - start) * 1e3;
  });
  if (rank != 0) return;
  std::println("{:44}{:9.3f}{:9.3f} ms{:6.2f}x{:7.1f}{:7.1f} MiB", name, time[0], time[1], time[0] / time[1],
               memory[0], memory[1]);
}

/// As in an FFT: a cube of complex numbers goes from slabs along one axis to slabs along another.
void transpose(int mebibytes, int axis) {
  constexpr int side = 64;
  const int slab = std::max(side / ranks, 1);
  const int length = (mebibytes << 20) / 16 / (slab * slab * ranks);
  const std::array part = axis == 1 ? std::array{slab, slab, length} : std::array{slab, length, slab};
  std::array<std::vector<MPI_Datatype>, 2> types{std::vector<MPI_Datatype>(ranks),
                                                 std::vector<MPI_Datatype>(ranks)};
  for (const int is_input : {0, 1}) {
    for (int other = 0; other < ranks; ++other) {
      std::array whole = part;
      std::array<int, 3> start{};
      whole[is_input * axis] *= ranks;
      start[is_input * axis] = other * slab;
      MPI_Type_create_subarray(3, whole.data(), part.data(), start.data(), MPI_ORDER_C, MPI_C_DOUBLE_COMPLEX,
                               &types[is_input][other]);
      MPI_Type_commit(&types[is_input][other]);
    }
  }
  std::vector<char> input(mebibytes << 20, 1);
  std::vector<char> output(input);
  const std::vector ones(ranks, 1);
  const std::vector zeros(ranks, 0);
  show_time_and_memory(std::format("alltoallw, subarrays of axis {}, {} MiB", axis, mebibytes), 21,
                       [&](MPI_Comm comm) {
                         MPI_Alltoallw(input.data(), ones.data(), zeros.data(), types[1].data(),
                                       output.data(), ones.data(), zeros.data(), types[0].data(), comm);
                       });
}

void time_and_memory() {
  for (const int mebibytes : {1, 4, 32}) {
    for (const int axis : {1, 2}) transpose(mebibytes, axis);
  }
  std::vector<double> data(32 << 20, 1);
  std::vector<int> starts(ranks);
  const auto even_counts = [&](std::size_t elements) {
    for (int other = 0; other < ranks; ++other) starts[other] = static_cast<int>(elements / ranks * other);
    return std::vector(ranks, static_cast<int>(elements / ranks));
  };
  for (const int run : {1, 16, 1024}) {
    constexpr int runs_in_type = 64;
    MPI_Datatype strided = MPI_DATATYPE_NULL;
    MPI_Type_vector(runs_in_type, run, 2 * run, MPI_DOUBLE, &strided);
    MPI_Type_commit(&strided);
    const auto count = static_cast<int>(data.size() / 2 / run / runs_in_type);
    show_time_and_memory(std::format("bcast, runs of {} B, 128 MiB", 8 * run), 3,
                         [&](MPI_Comm comm) { MPI_Bcast(data.data(), count, strided, 0, comm); });
    const std::vector counts = even_counts(count);
    show_time_and_memory(std::format("gatherv in place, runs of {} B, 128 MiB", 8 * run), 3,
                         [&](MPI_Comm comm) {
                           MPI_Gatherv(rank == 0 ? MPI_IN_PLACE : data.data(), counts[0], strided,
                                       data.data(), counts.data(), starts.data(), strided, 0, comm);
                         });
  }
  const std::vector counts = even_counts(data.size());
  show_time_and_memory("alltoallv in place, 256 MiB", 1, [&](MPI_Comm comm) {
    MPI_Alltoallv(MPI_IN_PLACE, nullptr, nullptr, MPI_DOUBLE, data.data(), counts.data(), starts.data(),
                  MPI_DOUBLE, comm);
  });
}

using Start = std::function<void(MPI_Comm, MPI_Request*)>;

void show_overlap(const std::string& name, const Start& start) {
  MPI_Request request = MPI_REQUEST_NULL;
  const auto tests = compare(5, [&](MPI_Comm comm) {
    start(comm, &request);
    int count = 0;
    for (int has_ended = 0; has_ended == 0; ++count) {
      std::this_thread::sleep_for(milliseconds(2));
      MPI_Test(&request, &has_ended, MPI_STATUS_IGNORE);
    }
    return count;
  });
  const auto delay = compare(5, [&](MPI_Comm comm) {
    const double started = MPI_Wtime();
    start(comm, &request);
    if (rank == 0) std::this_thread::sleep_for(milliseconds(100));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return rank == 0 ? 0 : (MPI_Wtime() - started) * 1e3;
  });
  if (rank == 0)
    std::println("{:36}{:6}{:6} tests{:8.1f}{:8.1f} ms", name, tests[0], tests[1], delay[0], delay[1]);
}

void overlap() {
  for (const int kibibytes : {24, 200, 1500, 16 << 10}) {
    const int count = kibibytes * 128;
    const int share = count / ranks;
    std::vector<double> input(count, 1);
    std::vector<double> output(input);
    double* const in = input.data();
    double* const out = output.data();
    const auto show = [&](const char* name, auto function, auto... arguments) {
      show_overlap(std::format("{}, {} KiB", name, kibibytes),
                   [&](MPI_Comm comm, MPI_Request* request) { function(arguments..., comm, request); });
    };
    show("ibcast", MPI_Ibcast, out, count, MPI_DOUBLE, 0);
    show("iallreduce", MPI_Iallreduce, in, out, count, MPI_DOUBLE, MPI_SUM);
    show("ireduce", MPI_Ireduce, in, out, count, MPI_DOUBLE, MPI_SUM, ranks - 1);
    show("iscan", MPI_Iscan, in, out, count, MPI_DOUBLE, MPI_SUM);
    show("ireduce_scatter_block", MPI_Ireduce_scatter_block, in, out, share, MPI_DOUBLE, MPI_SUM);
    show("iallgather", MPI_Iallgather, in, share, MPI_DOUBLE, out, share, MPI_DOUBLE);
    show("ialltoall", MPI_Ialltoall, in, share, MPI_DOUBLE, out, share, MPI_DOUBLE);
    show("iscatter", MPI_Iscatter, in, share, MPI_DOUBLE, out, share, MPI_DOUBLE, 0);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::string wanted = argc == 2 ? argv[1] : "";
  if (wanted != "holes" && wanted != "overlap") {
    std::println(stderr, "usage: tutti run long_calls holes|overlap");
    return 2;
  }
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Info without_tutti = MPI_INFO_NULL;
  MPI_Info_create(&without_tutti);
  MPI_Info_set(without_tutti, "ompi_comm_coll_preference", "^tutti");
  MPI_Comm_dup_with_info(MPI_COMM_WORLD, without_tutti, &contenders[0]);
  contenders[1] = MPI_COMM_WORLD;
  if (rank == 0) std::println("Each pair is stock, then Tutti.");
  wanted == "holes" ? time_and_memory() : overlap();
  MPI_Finalize();
}
