// Times the plans of all ranks on a model of a machine. docs/simulation.md states the model.
#pragma once

#include <cstdint>

#include "verify/network.hpp"

namespace tutti {

struct Replayed {
  double seconds = 0;
  Rounds rounds;
};

/// Runs each rank's first `segments` segments. The plans must be right.
Replayed replay(const Layout& layout, const Scripts& scripts, const Machine& machine, std::uint64_t segments,
                Network& network);

}  // namespace tutti
