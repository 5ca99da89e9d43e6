#include <stdexcept>

#include "coll_base/rules/reading.hpp"

namespace tutti {
namespace {

constexpr std::string_view default_text =
#include "default_rules.inc"
    ;

/// Without lint, which every MPI_Init would pay for: the tests check the file.
Rules parse_defaults() {
  const SourceText source(std::string(default_text), "default.rules", true);
  Reading reading(source);
  read_native(reading);
  if (reading.has_errors()) throw std::logic_error(reading.render());
  return std::move(reading.rules);
}

}  // namespace

const Rules& default_rules() {
  // Never destroyed: a program may call MPI from an exit handler.
  static const Rules& rules = *new Rules(parse_defaults());
  return rules;
}

}  // namespace tutti
