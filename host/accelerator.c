/* Buffers in a GPU's memory, which the processor must not touch. */
#include "host/accelerator.h"

#include <link.h>
#include <unistd.h>

#include "host/compat.h"

#include "ompi/mca/pml/base/base.h"
#if OMPI_MAJOR_VERSION >= 5
#include "opal/mca/accelerator/base/base.h"

/* Open MPI's name for the kind of device whose memory it can recognise and copy, or NULL. */
static const char* supported_kind(void) {
  const char* name = opal_accelerator_base_selected_component.base_version.mca_component_name;
  return strcmp(name, "null") == 0 ? nullptr : name;
}

bool tutti_host_is_on_device(const void* address) {
  int device = 0;
  uint64_t flags = 0;
  return address != nullptr && opal_accelerator.check_addr(address, &device, &flags) > 0;
}

void tutti_host_copy_with_device(void* target, const void* source, size_t size) {
  if (opal_accelerator.mem_copy(MCA_ACCELERATOR_NO_DEVICE_ID, MCA_ACCELERATOR_NO_DEVICE_ID, target, source,
                                size, MCA_ACCELERATOR_TRANSFER_UNSPEC) != OPAL_SUCCESS) {
    fprintf(stderr, "tutti: Open MPI could not copy %zu bytes to or from a device\n", size);
    tutti_host_stop_job();
  }
}
#elif OPAL_CUDA_SUPPORT
#include "opal/datatype/opal_convertor.h"
#include "opal/datatype/opal_datatype_cuda.h"
#include "opal/runtime/opal_params.h"

static const char* supported_kind(void) { return opal_cuda_support ? "cuda" : nullptr; }

bool tutti_host_is_on_device(const void* address) {
  return address != nullptr && opal_cuda_check_one_buf((char*)address, nullptr);
}

void tutti_host_copy_with_device(void* target, const void* source, size_t size) {
  opal_cuda_memcpy_sync(target, source, size);
}
#else
static const char* supported_kind(void) { return nullptr; }

bool tutti_host_is_on_device(const void*) { return false; }

void tutti_host_copy_with_device(void* target, const void* source, size_t size) {
  memcpy(target, source, size);
}
#endif

bool tutti_host_supports_devices(void) { return supported_kind() != nullptr; }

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
  const char* kind;
  const char* library;
  const char* device;
} gpu_runtimes[] = {{"cuda", "libcuda.so", "/dev/nvidiactl"},
                    {"cuda", "libcuda.so", "/dev/dxg"},
                    {"rocm", "libhsa-runtime64.so", "/dev/kfd"},
                    {"rocm", "libhsa-runtime64.so", "/dev/dxg"},
                    {"ze", "libze_loader.so", "/dev/dri"}};

static int is_runtime_of_an_unsupported_gpu(struct dl_phdr_info* library, size_t, void*) {
  for (size_t i = 0; i < sizeof gpu_runtimes / sizeof *gpu_runtimes; ++i) {
    if (strcmp(gpu_runtimes[i].kind, supported_kind() ?: "") != 0 &&
        strstr(library->dlpi_name, gpu_runtimes[i].library) && access(gpu_runtimes[i].device, F_OK) == 0) {
      return true;
    }
  }
  return false;
}

/* UCX has loaded the runtimes that it supports by now, even if the program loads its own only later. */
bool tutti_host_may_miss_device_buffers(void) {
  return transport_may_support_devices() && dl_iterate_phdr(is_runtime_of_an_unsupported_gpu, nullptr);
}
