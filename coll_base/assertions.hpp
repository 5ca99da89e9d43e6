// Checks of Tutti's own invariants, graded by their cost. A broken one ends the process before it can give a
// wrong result.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <source_location>

namespace tutti {

/// For conditions that cost nothing beside the work around them. These are always checked.
inline void ensure(bool holds, std::source_location where = std::source_location::current()) {
  if (holds) [[likely]]
    return;
  std::fprintf(stderr, "tutti: internal error at %s:%u\n", where.file_name(), where.line());
  std::abort();
}

/// For conditions that take time. These are checked in a build with --enable-assertions, as the tests are.
template <class Condition>
void audit([[maybe_unused]] Condition holds,
           [[maybe_unused]] std::source_location where = std::source_location::current()) {
#ifdef TUTTI_ALL_ASSERTIONS
  ensure(holds(), where);
#endif
}

}  // namespace tutti
