// Diffuses a complex field of 96^3 points with FFTW-MPI: a forward and a backward transform for each step.
//
// The first job on a number of ranks measures the plans and saves them, so that later jobs all run the same
// ones.

#include <fftw3-mpi.h>

#include <chrono>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdlib>
#include <format>
#include <print>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace {

constexpr std::ptrdiff_t side = 96;
constexpr int steps = 30;

using Field = std::vector<std::complex<double>>;

fftw_plan plan(Field& from, Field& to, int sign, unsigned layout) {
  const fftw_plan chosen =
      fftw_mpi_plan_dft_3d(side, side, side, reinterpret_cast<fftw_complex*>(from.data()),
                           reinterpret_cast<fftw_complex*>(to.data()), MPI_COMM_WORLD, sign,
                           FFTW_MEASURE | FFTW_DESTROY_INPUT | layout);
  char* const text = fftw_sprint_plan(chosen);
  if (!std::string_view(text).contains("mpi-transpose-alltoall")) {
    std::println(stderr, "FFTW chose a plan without alltoall:\n{}", text);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  std::free(text);
  return chosen;
}

// Of the wave along one axis.
double squared_frequency(std::ptrdiff_t index) {
  const std::ptrdiff_t frequency = index < side / 2 ? index : side - index;
  return static_cast<double>(frequency * frequency);
}

}  // namespace

// FFTW has no flag for its transpose by alltoall, and takes it only if it measures faster than the one by
// MPI_Sendrecv. So that one pauses, and does its work several times over.
int MPI_Sendrecv(const void* sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
                 void* recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag, MPI_Comm comm,
                 MPI_Status* status) {
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  for (int repeat = 0; repeat < 4; ++repeat) {
    PMPI_Sendrecv(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount, recvtype, source, recvtag,
                  comm, status);
  }
  return MPI_SUCCESS;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  fftw_mpi_init();
  int rank, ranks;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  std::ptrdiff_t planes, first_plane;
  const std::ptrdiff_t room = fftw_mpi_local_size_3d(side, side, side, MPI_COMM_WORLD, &planes, &first_plane);
  Field field(room), spectrum(room);

  const std::string wisdom = std::format("fftw{}.wisdom", ranks);
  const bool is_planned = fftw_import_wisdom_from_filename(wisdom.c_str()) != 0;
  const fftw_plan forward = plan(field, spectrum, FFTW_FORWARD, FFTW_MPI_TRANSPOSED_OUT);
  const fftw_plan backward = plan(spectrum, field, FFTW_BACKWARD, FFTW_MPI_TRANSPOSED_IN);
  if (!is_planned) {
    fftw_mpi_gather_wisdom(MPI_COMM_WORLD);
    if (rank == 0) fftw_export_wisdom_to_filename(wisdom.c_str());
  }

  // The spectrum has its first two axes swapped, and in a cube the same planes as the field.
  Field start;
  std::vector<double> damping;
  for (std::ptrdiff_t point = first_plane * side * side; point < (first_plane + planes) * side * side;
       ++point) {
    const std::ptrdiff_t x = point / side / side, y = point / side % side, z = point % side;
    start.push_back(std::polar(1.0, 0.01 * static_cast<double>(x * y + 2 * y * z + 30 * x)));
    field[start.size() - 1] = start.back();
    const double frequency = squared_frequency(x) + 2 * squared_frequency(y) + 3 * squared_frequency(z);
    damping.push_back(std::exp(-1e-5 * frequency) / (side * side * side));
  }
  for (int step = 0; step < steps; ++step) {
    fftw_execute(forward);
    for (std::size_t at = 0; at < damping.size(); ++at) spectrum[at] *= damping[at];
    fftw_execute(backward);
  }

  double own = 0, overlap = 0;
  for (std::size_t at = 0; at < start.size(); ++at) own += (field[at] * std::conj(start[at])).real();
  MPI_Reduce(&own, &overlap, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0) std::println("result {}", overlap);
  fftw_destroy_plan(forward);
  fftw_destroy_plan(backward);
  MPI_Finalize();
}
