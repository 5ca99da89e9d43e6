// JSON values that know where they stand in the text.
#pragma once

#include <cstdint>
#include <vector>

#include "coll_base/rules/diagnostics.hpp"

namespace tutti {

struct JsonValue {
  enum class Kind : std::uint8_t { object, array, string, number, other };

  Kind kind = Kind::other;
  Span key;   ///< if it is a member of an object
  Span text;  ///< a string without its quotes, or the opening bracket of a container
  std::vector<JsonValue> children;
};

/// Like Open MPI, it allows a comma before a closing bracket. Reports a syntax error and throws
/// `StopReading`.
JsonValue parse_json(std::string_view text, Diagnostics& diagnostics);

}  // namespace tutti
