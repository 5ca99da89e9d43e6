/* Open MPI's internal headers, and the differences between its versions. */
#pragma once

#include "weak_symbols.h"

#include "ompi_config.h"

#include "mpi.h"
#include "ompi/communicator/communicator.h"
#include "ompi/constants.h"
#include "ompi/datatype/ompi_datatype.h"
#include "ompi/mca/coll/base/base.h"
#include "ompi/mca/coll/base/coll_base_functions.h"
#include "ompi/mca/coll/base/coll_base_util.h"
#include "ompi/mca/coll/coll.h"
#include "ompi/mca/pml/pml.h"
#include "ompi/op/op.h"
#include "ompi/request/request.h"

#if OMPI_MAJOR_VERSION == 4 && OMPI_MINOR_VERSION == 1
#define TUTTI_COLL_VERSION MCA_COLL_BASE_VERSION_2_0_0
#define TUTTI_RETAINED_VECTORS(request) ((request)->data.vecs)
#elif OMPI_MAJOR_VERSION == 5 && OMPI_MINOR_VERSION == 0
#define TUTTI_COLL_VERSION MCA_COLL_BASE_VERSION_2_4_0
#define TUTTI_RETAINED_VECTORS(request) ((request)->data.refcounted.vecs)
#elif OMPI_MAJOR_VERSION == 6 && OMPI_MINOR_VERSION == 0
#define TUTTI_COLL_VERSION MCA_COLL_BASE_VERSION_3_0_0
#define TUTTI_RETAINED_VECTORS(request) ((request)->data.refcounted.vecs)
#else
#error "Tutti supports Open MPI 4.1, 5.0 and 6.0"
#endif

#include "host/callbacks.h"
#include "host/host.h"

extern mca_coll_base_component_t mca_coll_tutti_component;
extern struct tutti_settings tutti_host_settings;

int tutti_host_register_settings(void);
mca_coll_base_module_t* tutti_host_query(ompi_communicator_t* comm, int* priority);
/* Lets the engine wait for the request, if it is one of Tutti's. */
void tutti_host_await_if_own(ompi_request_t* request);
/* For an iallreduce. `caller` is the return address of the module's function. */
bool tutti_host_is_open_mpis_own(const struct tutti_arguments* arguments, const void* caller);
