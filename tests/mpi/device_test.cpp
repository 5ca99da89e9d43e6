// Buffers in a GPU's memory: a real one's with --real-gpu, and otherwise a stand-in's, whose pages fault when
// touched. Each call must give what it gives on host memory.
#include <dlfcn.h>

#include <format>

#include "tests/mpi/modes.hpp"
#include "tests/mpi/probes.h"
#include "tests/mpi/suite.hpp"

namespace tutti::test {
namespace {

constexpr std::size_t device_bytes = 32 << 20;

template <class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_GLOBAL);
  ASSERT_NE(driver, nullptr) << "--real-gpu needs NVIDIA's driver";
  ASSERT_EQ(reinterpret_cast<int (*)(Arguments...)>(dlsym(driver, name))(arguments...), 0) << name;
}

/// Null if this Open MPI cannot have the stand-in.
int* device_memory() {
  if (!options().real_gpu) return static_cast<int*>(pretend_device_memory(device_bytes));
  void* context = nullptr;
  int* memory = nullptr;
  call_driver("cuInit", 0U);
  call_driver("cuDevicePrimaryCtxRetain", &context, 0);
  call_driver("cuCtxSetCurrent", context);
  call_driver("cuMemAlloc_v2", &memory, device_bytes);
  return memory;
}

void copy_with_device(int* target, const int* source, std::size_t ints) {
  if (!options().real_gpu) return copy_pretended(target, source, ints * sizeof(int));
  call_driver("cuMemcpy", target, source, ints * sizeof(int));
  call_driver("cuCtxSynchronize");
}

constexpr std::array tried{Collective::allgather, Collective::allreduce, Collective::alltoall,
                           Collective::alltoallw, Collective::bcast,     Collective::gatherv,
                           Collective::reduce,    Collective::scan,      Collective::reduce_scatter_block,
                           Collective::scatter};

void issue_on(Collective collective, Mode mode, MPI_Comm comm, const int* in, int* out, int count,
              MPI_Datatype type) {
  const int root = size_of(comm) - 1;
  const std::vector counts(size_of(comm), count);
  const std::vector types(size_of(comm), type);
  std::vector<int> starts;
  for (int rank = root; rank >= 0; --rank)
    starts.push_back(rank * count *
                     (collective == Collective::alltoallw ? 2 * static_cast<int>(sizeof(int)) : 1));
  const auto run = [&](auto... arguments) { run_in_mode(mode, comm, arguments...); };
  switch (collective) {
    using enum Collective;
    case allgather: return run(MODES_OF(Allgather, allgather), in, count, type, out, count, type);
    case allreduce: return run(MODES_OF(Allreduce, allreduce), MPI_IN_PLACE, out, count, MPI_INT, MPI_SUM);
    case alltoall: return run(MODES_OF(Alltoall, alltoall), in, count, type, out, count, type);
    case alltoallw:
      return run(MODES_OF(Alltoallw, alltoallw), in, counts.data(), starts.data(), types.data(), out,
                 counts.data(), starts.data(), types.data());
    case bcast: return run(MODES_OF(Bcast, bcast), out, count, type, root);
    case gatherv:
      return run(MODES_OF(Gatherv, gatherv), in, count, type, out, counts.data(), starts.data(), type, root);
    case reduce: return run(MODES_OF(Reduce, reduce), in, out, count, MPI_INT, MPI_BXOR, root);
    case scan: return run(MODES_OF(Scan, scan), in, out, count, MPI_INT, MPI_SUM);
    case scatter: return run(MODES_OF(Scatter, scatter), in, count, type, out, count, type, root);
    default:
      return run(MODES_OF(Reduce_scatter_block, reduce_scatter_block), in, out, count, MPI_INT, MPI_MAX);
  }
}

TEST(Devices, BuffersGiveWhatTheyGiveOnTheHost) {
  int* const device = device_memory();
  if (device == nullptr) GTEST_SKIP() << "the stand-in needs Open MPI 5's accelerator interface";
  const Communicator comm = duplicate(world());
  MPI_Datatype strided = MPI_DATATYPE_NULL;
  MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &strided);
  MPI_Type_commit(&strided);
  Random random(1);
  for (const Collective collective : tried) {
    for (const Mode mode : all_modes) {
      for (const auto& [count, type] : {std::pair{3, MPI_INT}, {90'000, MPI_INT}, {200, strided}}) {
        // Each rank has neither of its buffers on the device, or one, or both.
        const std::uint64_t places = mix(random.below(1000), rank_in(comm));
        const std::string what = std::format("{} {} of {}", name_of(mode), name_of(collective), count);
        announce(what);
        std::vector<int> input(2UZ * count * size_of(comm));
        for (std::size_t i = 0; i < input.size(); ++i)
          input[i] = static_cast<int>(mix(i, rank_in(comm)) % 1000);
        std::vector<int> expected(input.rbegin(), input.rend());
        std::vector<int> output = expected;
        issue_on(collective, mode, comm, input.data(), expected.data(), count, type);

        int* const in = places % 3 != 0 ? device : input.data();
        int* const out = places / 3 % 3 != 0 ? device + input.size() : output.data();
        if (in != input.data()) copy_with_device(in, input.data(), input.size());
        if (out != output.data()) copy_with_device(out, output.data(), output.size());
        issue_on(collective, mode, comm, in, out, count, type);
        if (out != output.data()) copy_with_device(output.data(), out, output.size());
        EXPECT_TRUE(output == expected) << what;
      }
    }
  }
  MPI_Type_free(&strided);
}

}  // namespace
}  // namespace tutti::test
