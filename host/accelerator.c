#include "host/accelerator.h"

#include <link.h>
#include <unistd.h>

#include "host/compat.h"

#include "ompi/mca/pml/base/base.h"
#if OMPI_MAJOR_VERSION == 4
#include "opal/runtime/opal_params.h"
#else
#include "opal/mca/accelerator/base/base.h"
#endif

static bool open_mpi_supports_devices(void) {
#if OMPI_MAJOR_VERSION == 4
  return opal_cuda_support;
#else
  return strcmp(opal_accelerator_base_selected_component.base_version.mca_component_name, "null") != 0;
#endif
}

/* UCX, and PSM under cm, recognise device buffers even if Open MPI does not. The pml is chosen after Tutti
 * opens, so each candidate counts. */
static bool transport_may_support_devices(void) {
  mca_base_component_list_item_t* item = nullptr;
  OPAL_LIST_FOREACH(item, &ompi_pml_base_framework.framework_components, mca_base_component_list_item_t) {
    const char* name = item->cli_component->mca_component_name;
    if (strcmp(name, "ucx") == 0 || strcmp(name, "cm") == 0) return true;
  }
  return false;
}

/* A runtime alone means nothing: a UCX that was built with one loads it on machines without a GPU too. */
static const struct {
  const char* library;
  const char* device;
} gpu_runtimes[] = {{"libcuda.so", "/dev/nvidiactl"},
                    {"libcuda.so", "/dev/dxg"},
                    {"libhsa-runtime64.so", "/dev/kfd"},
                    {"libhsa-runtime64.so", "/dev/dxg"},
                    {"libze_loader.so", "/dev/dri"}};

static int is_runtime_of_a_present_gpu(struct dl_phdr_info* library, size_t, void*) {
  for (size_t i = 0; i < sizeof gpu_runtimes / sizeof *gpu_runtimes; ++i) {
    if (strstr(library->dlpi_name, gpu_runtimes[i].library) && access(gpu_runtimes[i].device, F_OK) == 0)
      return true;
  }
  return false;
}

/* UCX has loaded the runtimes that it supports by now, even if the program loads its own only later. */
bool tutti_host_may_see_device_buffers(void) {
  return open_mpi_supports_devices() ||
         (transport_may_support_devices() && dl_iterate_phdr(is_runtime_of_a_present_gpu, nullptr));
}
