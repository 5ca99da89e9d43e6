// Prints each distinct decision of one communicator, once. It needs the engine's lock.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "coll_base/selector.hpp"
#include "coll_base/steps.hpp"

namespace tutti::observe {

class Trace {
 public:
  explicit Trace(const Selector& selector) : selector_(selector) {}
  void note(const Query& query, const Decision& decision);
  void note(const Decision& decision, const Substitution& substitution);

 private:
  struct Seen {
    Mode mode;
    Decision decision;
    std::vector<const Rule*> passed_over;

    bool operator==(const Seen&) const = default;
  };

  const Selector& selector_;
  /// Spares a repeated call the search through the rules.
  std::array<std::optional<std::pair<Query, Decision>>, all_collectives.size()> latest_;
  std::vector<Seen> seen_;
  std::vector<std::pair<Decision, Substitution>> substitutions_;
};

}  // namespace tutti::observe
