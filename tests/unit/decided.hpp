// A workload whose decision comes from rules in text.
#pragma once

#include <stdexcept>
#include <string_view>

#include "coll_base/rules/sources.hpp"
#include "verify/workload.hpp"

namespace tutti::test {

/// The first rule names the collective, and must win.
class Decided {
 public:
  Decided(std::string_view rules, const Shape& shape, Workload call)
      : loaded_(load_inline_rules(rules, "test")), workload(std::move(call)) {
    if (loaded_.has_errors) throw std::invalid_argument(loaded_.messages);
    workload.collective = loaded_.rules.front().collective();
    workload.decision =
        Selector({&loaded_.rules}, shape).decide(query_of(call_of(workload, shape.ranks, 0), shape.ranks));
    if (workload.decision.whole != &loaded_.rules.front())
      throw std::invalid_argument("the rule was passed over");
  }

 private:
  LoadedRules loaded_;

 public:
  Workload workload;
};

}  // namespace tutti::test
