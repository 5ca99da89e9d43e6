/* A rank's neighbours in the topology of a communicator. */
#include "host/compat.h"

#include "ompi/mca/topo/base/base.h"

bool tutti_host_count_neighbours(MPI_Comm comm, int* sources, int* destinations) {
  return OMPI_COMM_IS_TOPO(comm) && mca_topo_base_neighbor_count(comm, sources, destinations) == OMPI_SUCCESS;
}

bool tutti_host_is_cartesian(MPI_Comm comm) { return OMPI_COMM_IS_CART(comm); }

void tutti_host_list_neighbours(MPI_Comm comm, int* sources, int* destinations) {
  int in = 0;
  int out = 0;
  tutti_host_count_neighbours(comm, &in, &out);
  if (OMPI_COMM_IS_DIST_GRAPH(comm)) {
    const mca_topo_base_comm_dist_graph_2_2_0_t* graph = comm->c_topo->mtc.dist_graph;
    for (int edge = 0; edge < in; ++edge) sources[edge] = graph->in[edge];
    for (int edge = 0; edge < out; ++edge) destinations[edge] = graph->out[edge];
    return;
  }
  if (OMPI_COMM_IS_GRAPH(comm)) mca_topo_base_graph_neighbors(comm, ompi_comm_rank(comm), in, sources);
  for (int side = 0; OMPI_COMM_IS_CART(comm) && side < in; side += 2)
    mca_topo_base_cart_shift(comm, side / 2, 1, &sources[side], &sources[side + 1]);
  for (int edge = 0; edge < out; ++edge) destinations[edge] = sources[edge];
}
