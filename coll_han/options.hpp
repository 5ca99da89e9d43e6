// The families of options that coll_han/options.cpp puts together for `auto`.
#pragma once

#include <initializer_list>
#include <string_view>
#include <utility>
#include <vector>

#include "coll_base/options.hpp"
#include "coll_han/work.hpp"

namespace tutti::han {

struct Offer {
  Setup setup;
  Work work;
};

/// Of offers that cost the same, the earlier is preferred.
class Offers : public std::vector<Offer> {
 public:
  using Settings = std::initializer_list<std::pair<Parameter, std::uint64_t>>;

  Offers(Collective collective, Level level) : collective_(collective), level_(level) {}

  /// Algorithms that do not serve the level are left out, and so are settings that they do not take.
  void add(std::string_view name, Settings settings, const Work& work) {
    const Algorithm* const algorithm = find_algorithm(collective_, level_, name);
    if (algorithm == nullptr) return;
    Offer& offer = emplace_back(Setup{algorithm, algorithm->presets()}, work);
    for (const auto& [parameter, value] : settings) {
      if (algorithm->find(parameter) != nullptr) offer.setup.parameters[parameter] = value;
    }
  }

 private:
  Collective collective_;
  Level level_;
};

/// For members that each have a link of their own. `bytes` is the vector, or a block.
Offers offers_by_message(Collective collective, Level level, int members, double bytes, bool is_reproducible);
Offers offers_on_one_node(const Situation& situation);

}  // namespace tutti::han
