// Prints each distinct decision of one communicator, once.
#pragma once

#include <mutex>
#include <utility>
#include <vector>

#include "coll_base/selector.hpp"

namespace tutti::engine {

class Trace {
 public:
  explicit Trace(const Selector& selector) : selector_(selector) {}
  void note(const Query& query, const Decision& decision);

 private:
  struct Seen {
    Mode mode;
    Decision decision;
    std::vector<const Rule*> passed_over;

    bool operator==(const Seen&) const = default;
  };

  const Selector& selector_;
  std::mutex mutex_;
  std::vector<Seen> seen_;
};

}  // namespace tutti::engine
