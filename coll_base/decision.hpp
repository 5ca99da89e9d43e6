// What the selector is asked, and what it answers.
#pragma once

#include <string>
#include <vector>

#include "coll_base/fieldwise.hpp"
#include "coll_base/rules/rule.hpp"

namespace tutti {

/// What rules can see of a call.
struct Query {
  Collective collective{};
  Mode mode = Mode::blocking;
  Bytes total = 0;  ///< `bytes` is this divided by the number of ranks
  bool commutative = true;
  [[no_unique_address]] Fieldwise fieldwise{};

  bool operator==(const Query&) const = default;
};

/// A bcast or scatter has one size class below this and one from it on, in which a bcast between nodes
/// announces its size.
inline constexpr Bytes least_long_from_root = 64 << 10;

struct Candidates;

/// The stages are null unless the algorithm is `han`.
struct Decision {
  const Rule* whole = nullptr;
  const Rule* intra = nullptr;
  const Rule* inter = nullptr;
  /// Null unless this is where `auto` starts, and there are others to try.
  const Candidates* candidates = nullptr;
  [[no_unique_address]] Fieldwise fieldwise{};

  bool asks_for_fixed_order() const {
    return inter != nullptr ? inter->algorithm->has_fixed_order : whole->parameters[Parameter::ordered] != 0;
  }
  bool operator==(const Decision& other) const {
    return whole == other.whole && intra == other.intra && inter == other.inter;
  }
};

/// "ring segment=128K", or "han lanes=2 [intra: shm, inter: ring]".
std::string spell(const Decision& decision);

/// What `auto` chooses from, for one collective and size class on one shape of communicator.
struct Candidates {
  Query query;  ///< of the least size
  Shape shape;
  Interval bytes;
  /// It starts on the first. Those of a reduction all combine in the same order.
  std::vector<Decision> decisions;
  /// So many of the shortest calls take as long as one of these, by the cost model.
  int weight;
  static constexpr int heaviest = 16;
};

}  // namespace tutti
