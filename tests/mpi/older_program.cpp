// A program for an older compiler and its libstdc++, which leans on that runtime's state around its MPI
// calls.
#include <dlfcn.h>
#include <mpi.h>

#include <exception>
#include <iostream>
#include <locale>
#include <stdexcept>
#include <string>

namespace {

struct Pairs : std::numpunct<char> {
  char do_thousands_sep() const override { return '_'; }
  std::string do_grouping() const override { return "\2"; }
};

int sum_of(int own) {
  int sum = 0;
  MPI_Allreduce(&own, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  return sum;
}

struct SumsWhileUnwinding {
  ~SumsWhileUnwinding() {
    std::cout << " sum=" << sum_of(0x5555) << " uncaught=" << std::uncaught_exceptions();
  }
};

}  // namespace

int main() {
  Dl_info runtime;
  dladdr(dlsym(RTLD_DEFAULT, "__cxa_throw"), &runtime);
  std::ios::sync_with_stdio(false);
  std::locale::global(std::locale(std::locale(), new Pairs));
  std::cout.imbue(std::locale());
  // It stays in the stream's buffer until the program ends.
  std::cout << std::hex << "runtime=" << runtime.dli_fname;

  MPI_Init(nullptr, nullptr);
  try {
    try {
      const SumsWhileUnwinding sums;
      throw std::out_of_range("own");
    } catch (...) {
      MPI_Finalize();
      throw;
    }
  } catch (const std::out_of_range& error) {
    std::cout << " caught=" << error.what() << " uncaught=" << std::uncaught_exceptions() << '\n';
  }
}
