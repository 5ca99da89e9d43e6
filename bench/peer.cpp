// `tutti bench` for another MPI library. bench/peers builds and runs it.
#include "cli/bench/sweep.hpp"
#include "cli/measure_options.hpp"

int main(int argc, char** argv) {
  namespace bench = tutti::bench;
  return static_cast<int>(tutti::cli::run_peer_program(argc, argv, [](const bench::Options& options) {
    return bench::run_job([&](const bench::Referee& world) { return bench::sweep(world, options); });
  }));
}
