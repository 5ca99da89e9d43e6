// Times every cell for every contender, and prints the results.
#pragma once

#include "cli/bench/communicator.hpp"
#include "cli/bench/options.hpp"

namespace tutti::bench {

/// Fails if any result is wrong.
cli::ExitCode sweep(const Referee& world, const Options& options);

}  // namespace tutti::bench
