// The command lines of the commands that measure. Nothing here needs MPI, so the peer program shares it.
#pragma once

#include <functional>

#include "cli/bench/options.hpp"
#include "cli/commands.hpp"
#include "cli/tune/options.hpp"

namespace tutti::cli {

using BenchAction = std::function<ExitCode(const bench::Options&)>;
using TuneAction = std::function<ExitCode(const tune::Options&)>;

void add_bench_command(CLI::App& app, ExitCode& code, BenchAction action);
void add_tune_command(CLI::App& app, ExitCode& code, TuneAction action);

/// The options of `tutti bench`, without those that need Tutti.
ExitCode run_peer_program(int argc, char** argv, BenchAction action);

}  // namespace tutti::cli
