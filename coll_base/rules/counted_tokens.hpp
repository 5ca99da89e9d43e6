// Cuts a classic, node-level or HAN file into numbers and words.
#pragma once

#include <vector>

#include "coll_base/rules/diagnostics.hpp"

namespace tutti {

struct CountedToken {
  Span text;
  Span suffix;  ///< the name after `@`
  int line = 0;
  bool is_word = false;
  bool in_brackets = false;
};

struct CountedText {
  Span header;  ///< "rule-file-version-2"
  std::vector<CountedToken> tokens;
  // The first of each kind of character that belongs to no token.
  Span punctuation;
  Span bracket;
};

CountedText scan_counted(std::string_view text, Diagnostics& diagnostics);

}  // namespace tutti
