// The rules of one communicator: those of its `tutti_rules` info key, ahead of the job's.
#pragma once

#include <memory>

#include "component/rule_book.hpp"
#include "host/host.h"

namespace tutti::component {

class CommunicatorRules {
 public:
  /// With the info key, this compares its value with other ranks', and stops the job if they differ.
  CommunicatorRules(MPI_Comm comm, int rank, const Shape& shape);
  ~CommunicatorRules();

  const Selector& selector() const { return *selector_; }
  /// Ends a comparison that the constructor could not wait for. It must come before the first decision.
  void settle() {
    if (comparison_) [[unlikely]]
      settle_now();
  }

 private:
  class Comparison;
  void settle_now();

  std::shared_ptr<Edition> edition_;
  Rules own_rules_;
  std::unique_ptr<Selector> own_selector_;
  const Selector* selector_;
  std::unique_ptr<Comparison> comparison_;
};

}  // namespace tutti::component
