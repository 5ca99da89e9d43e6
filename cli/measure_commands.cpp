// The commands that run under mpirun.

#include <algorithm>
#include <array>
#include <cstdlib>
#include <print>

#include "cli/bench/sweep.hpp"
#include "cli/launch.hpp"
#include "cli/measure_options.hpp"
#include "cli/tune/ensemble.hpp"
#include "cli/tune/session.hpp"

namespace tutti::cli {
namespace {

/// Whether a barrier moves Tutti's own counter.
bool tutti_serves_a_call() {
  int provided = 0;
  int index = 0;
  int count = 0;
  unsigned long long calls = 0;
  MPI_T_pvar_session session = MPI_T_PVAR_SESSION_NULL;
  MPI_T_pvar_handle handle = MPI_T_PVAR_HANDLE_NULL;
  MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
  MPI_T_pvar_session_create(&session);
  const bool is_loaded =
      MPI_T_pvar_get_index("coll_tutti_barrier_calls", MPI_T_PVAR_CLASS_COUNTER, &index) == MPI_SUCCESS &&
      MPI_T_pvar_handle_alloc(session, index, nullptr, &handle, &count) == MPI_SUCCESS;
  MPI_Barrier(MPI_COMM_WORLD);
  if (is_loaded) MPI_T_pvar_read(session, handle, &calls);
  MPI_T_pvar_session_free(&session);
  MPI_T_finalize();
  return calls > 0;
}

/// Without this, stock would be timed under Tutti's name.
void require_tutti(const bench::Referee& world) {
  std::array missing{tutti_serves_a_call() ? 0.0 : 1.0};
  world.maximise(missing);
  if (missing[0] != 0) {
    throw bench::JobError(
        "Tutti is not active in this job. Use the mpirun that Tutti was built for, do not leave tutti out of "
        "the MCA parameter coll, and keep coll_tutti_priority above the other components'. "
        "--mca coll_tutti_trace 1 says why Tutti steps aside");
  }
}

ExitCode run_bench(const bench::Options& options) {
  const bool needs_tutti =
      !options.rules.empty() || std::ranges::any_of(options.contenders, bench::is_served_by_tutti);
  if (needs_tutti) expose_component();
  return bench::run_job([&](const bench::Referee& world) {
    if (needs_tutti) require_tutti(world);
    return bench::sweep(world, options);
  });
}

ExitCode run_tune(const tune::Options& options) {
  expose_component();
  return bench::run_job([&](const bench::Referee& world) {
    if (options.search.budget_seconds > 0) require_tutti(world);
    tune::Options here = options;
    here.memory = world.memory_allowance(options.memory);
    const tune::Allocation allocation = tune::allocation_of(world);
    tune::Player player(world, allocation);
    if (world.rank() != 0) player.follow();
    world.on_first_rank([&] {
      tune::Conductor conductor(player);
      tune::run_session(here, allocation, conductor,
                        [](const std::string& line) { std::print(stderr, "tutti tune: {}\n", line); });
    });
    return ExitCode::fine;
  });
}

}  // namespace

void add_measure_commands(CLI::App& app, ExitCode& code) {
  add_bench_command(app, code, run_bench);
  add_tune_command(app, code, run_tune);
}

}  // namespace tutti::cli
