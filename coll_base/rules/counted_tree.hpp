// The nesting of a classic, node-level or HAN file: each block has a key and a count of what it holds.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "coll_base/rules/counted_tokens.hpp"
#include "coll_base/rules/reading.hpp"

namespace tutti {

using CountedRule = std::span<const CountedToken>;

inline Span text_of(CountedRule rule) {
  return join_spans(rule.front().text, rule.back().suffix.empty() ? rule.back().text : rule.back().suffix);
}

struct CountedBlock {
  Span key;
  std::vector<CountedBlock> blocks;
  std::vector<CountedRule> rules;  ///< only in the innermost blocks
};

struct Grammar {
  Format format;
  bool version_2 = false;
};

/// Counts stand alone on their lines, and some line holds a rule.
bool is_laid_out_by_lines(std::span<const CountedToken> tokens);

struct CountedTree {
  CountedBlock root;  ///< its blocks are the collectives
  std::size_t rule_count = 0;
  bool has_leftover = false;
  bool aligned = true;  ///< each rule has a line to itself
  bool ragged = false;  ///< some rule both spans lines and shares one, as when its fields have shifted
};

/// As stock reads: it trusts the counts and pays no heed to lines. Reports and stops at the first fault.
CountedTree parse_by_counts(std::span<const CountedToken> tokens, const Grammar& grammar, Reading& reading);

/// Takes the nesting from the lines, and reports every count that disagrees.
CountedTree parse_by_lines(std::span<const CountedToken> tokens, const Grammar& grammar, Reading& reading);

void read_tuned_tree(const CountedBlock& root, const ReadOptions& options, Reading& reading);
void read_han_tree(const CountedBlock& root, Reading& reading);

}  // namespace tutti
