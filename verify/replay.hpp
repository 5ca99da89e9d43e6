// Times the plans of all ranks on a model of a machine. docs/simulation.md states the model.
#pragma once

#include <cstdint>

#include "verify/network.hpp"

namespace tutti {

/// How many messages carry these bytes between nodes; see Handling::piece.
constexpr std::uint64_t pieces_of(Bytes bytes, Bytes piece) {
  return bytes > piece && bytes <= Handling::most_pieces * piece ? divide_up(bytes, piece) : 1;
}

struct Replayed {
  double seconds = 0;
  Rounds rounds;
};

/// Runs each rank's first `segments` segments. The plans must be right.
Replayed replay(const Layout& layout, const Scripts& scripts, const Machine& machine, std::uint64_t segments,
                Network& network);

}  // namespace tutti
