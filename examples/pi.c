/* An ordinary MPI program, which knows nothing of Tutti: it integrates 4 / (1 + x^2) from 0 to 1. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  int steps = rank == 0 ? 1000000 : 0;
  MPI_Bcast(&steps, 1, MPI_INT, 0, MPI_COMM_WORLD);

  double area = 0;
  for (int step = rank; step < steps; step += ranks) {
    const double x = (step + 0.5) / steps;
    area += 4 / (1 + x * x) / steps;
  }
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, &area, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);

  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) printf("pi is %.9f\n", area);
  return MPI_Finalize();
}
