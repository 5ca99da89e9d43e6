// One run of `tutti tune` on rank 0: its files, its progress lines and its summary.
#pragma once

#include <functional>
#include <string>

#include "cli/tune/options.hpp"

namespace tutti::tune {

using Announcer = std::function<void(const std::string& line)>;

/// Throws for a file that cannot be used, before anything is measured; and for a wrong result, after all
/// files are written.
void run_session(const Options& options, const Allocation& allocation, Timer& timer, const Announcer& say);

}  // namespace tutti::tune
