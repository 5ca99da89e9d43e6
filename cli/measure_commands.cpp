// The commands that run under mpirun.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cli/bench/sweep.hpp"
#include "cli/launch.hpp"
#include "cli/measure_options.hpp"
#include "cli/tune/ensemble.hpp"
#include "cli/tune/session.hpp"

namespace tutti::cli {
namespace {

/// Of a coll component, or -1 if the job has not loaded it.
int priority_of(const std::string& component) {
  int index = 0;
  int count = 0;
  int priority = -1;
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  if (MPI_T_cvar_get_index(fmt::format("coll_{}_priority", component).c_str(), &index) == MPI_SUCCESS &&
      MPI_T_cvar_handle_alloc(index, nullptr, &handle, &count) == MPI_SUCCESS) {
    MPI_T_cvar_read(handle, &priority);
    MPI_T_cvar_handle_free(&handle);
  }
  return priority;
}

/// Without this, stock would be timed under Tutti's name.
void require_tutti(const bench::Referee& world) {
  int provided = 0;
  MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
  std::array missing{priority_of("tutti") > priority_of("tuned") ? 0.0 : 1.0};
  MPI_T_finalize();
  world.maximise(missing);
  if (missing[0] != 0) {
    throw bench::JobError(
        "Tutti is not active in this job. Use the mpirun that Tutti was built for, do not leave tutti out of "
        "the MCA parameter coll, and keep coll_tutti_priority above that of tuned");
  }
}

ExitCode run_bench(const bench::Options& options) {
  const auto& names = options.contenders;
  const bool needs_tutti =
      !options.rules.empty() || std::find(names.begin(), names.end(), "tutti") != names.end();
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
                        [](const std::string& line) { fmt::print(stderr, "tutti tune: {}\n", line); });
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
