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

/// Without this, stock would be timed under Tutti's name.
void require_tutti(const bench::Referee& world) {
  const bench::Contender probe(MPI_COMM_WORLD, {});
  MPI_Info info = MPI_INFO_NULL;
  MPI_Comm_get_info(probe.communicator(), &info);
  int length = 0;
  int is_marked = 0;
  MPI_Info_get_valuelen(info, "tutti", &length, &is_marked);
  MPI_Info_free(&info);
  std::array missing{is_marked == 0 ? 1.0 : 0.0};
  world.maximise(missing);
  if (missing[0] != 0) {
    throw bench::JobError(
        "Tutti is not active in this job. Start at least 2 ranks with the mpirun that Tutti was built for, "
        "and "
        "do not leave tutti out of the MCA parameter coll; `--mca coll_tutti_trace 1` may say more");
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
