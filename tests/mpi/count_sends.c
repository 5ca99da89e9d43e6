#include "tests/mpi/count_sends.h"

#include "ompi_config.h"

#include "ompi/mca/pml/pml.h"

static mca_pml_base_module_t original;
static uint64_t* sent;

static int counted_send(const void* data, size_t count, struct ompi_datatype_t* type, int to, int tag,
                        mca_pml_base_send_mode_t mode, struct ompi_communicator_t* comm) {
  ++sent[to];
  return original.pml_send(data, count, type, to, tag, mode, comm);
}

static int counted_isend(const void* data, size_t count, struct ompi_datatype_t* type, int to, int tag,
                         mca_pml_base_send_mode_t mode, struct ompi_communicator_t* comm,
                         struct ompi_request_t** request) {
  ++sent[to];
  return original.pml_isend(data, count, type, to, tag, mode, comm, request);
}

void count_sends_in(uint64_t* counts) {
  sent = counts;
  original = mca_pml;
  mca_pml.pml_send = counted_send;
  mca_pml.pml_isend = counted_isend;
}
