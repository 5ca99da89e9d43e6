#include "coll_base/rules/counted_tree.hpp"

#include <algorithm>

#include "coll_base/rules/stock_algorithms.hpp"
#include "coll_base/rules/words.hpp"

namespace tutti {
namespace {

using TokenSpan = std::span<const CountedToken>;

bool starts_line(TokenSpan tokens, std::size_t i) {
  return i == 0 || i == tokens.size() || tokens[i - 1].line != tokens[i].line;
}
bool is_alone(TokenSpan tokens, std::size_t i) {
  return starts_line(tokens, i) && starts_line(tokens, i + 1);
}

/// What is counted at each depth.
std::vector<std::string_view> nouns_of(Format format) {
  if (format == Format::classic) return {"collective", "communicator size", "rule"};
  if (format == Format::han) return {"collective", "level", "communicator size", "rule"};
  return {"collective", "node count", "communicator size", "rule"};
}

class TreeParser {
 public:
  TreeParser(TokenSpan tokens, const Grammar& grammar, bool by_lines, Reading& reading)
      : tokens_(tokens),
        grammar_(grammar),
        by_lines_(by_lines),
        reading_(reading),
        nouns_(nouns_of(grammar.format)),
        last_counts_(nouns_.size()) {}

  CountedTree parse() {
    try {
      parse_contents(tree_.root, 0);
      if (!at_end()) report_leftover();
    } catch (const StopReading&) {
      // The lines so far may have faults of other kinds.
      if (!by_lines_) throw;
    }
    return std::move(tree_);
  }

 private:
  struct Count {
    Span text;
    std::uint64_t value = 0;
  };

  bool at_end() const { return next_ == tokens_.size(); }
  std::size_t rule_depth() const { return nouns_.size() - 1; }
  std::size_t least_fields() const {
    return grammar_.format == Format::han ? 2 : grammar_.format == Format::nodes_with_requests ? 5 : 4;
  }

  /// The depth of what comes next, told by how many keys and counts stand before the next line with a rule.
  /// An empty block hides that.
  std::optional<std::size_t> depth_ahead() const {
    for (std::size_t pairs = 0; pairs <= rule_depth(); ++pairs) {
      const std::size_t key = next_ + 2 * pairs;
      if (key >= tokens_.size()) break;
      if (!is_alone(tokens_, key)) return rule_depth() - pairs;
      if (key + 1 == tokens_.size() || !is_alone(tokens_, key + 1)) break;
      if (parse_stock_number(tokens_[key + 1].text) == 0U) break;
    }
    return std::nullopt;
  }

  bool has_another(std::size_t depth, std::uint64_t found, std::uint64_t declared) const {
    const bool count_says_so = found < declared;
    if (at_end()) return false;
    if (!by_lines_) return count_says_so;
    // A first block whose rules are missing would look like the heading of an outer one.
    if (found == 0 && count_says_so && depth != rule_depth()) return true;
    if (const auto ahead = depth_ahead()) return *ahead == depth;
    return count_says_so && depth != rule_depth();
  }

  Span take_heading(std::string_view what, std::size_t depth) {
    if (at_end()) {
      reading_.fatal(tokens_.empty() ? Span{} : tokens_.back().text, "the file ends before {}",
                     std::vformat(what, std::make_format_args(nouns_[depth])));
    }
    const CountedToken& token = tokens_[next_];
    if (by_lines_ && !is_alone(tokens_, next_)) {
      reading_.fatal(token.text, "expected {} on a line of its own; is a line missing before this one?",
                     std::vformat(what, std::make_format_args(nouns_[depth])));
    }
    if (!token.suffix.empty()) reading_.error(token.suffix, "only a rule can have a name after '@'");
    // A key may share its line with its count.
    const std::size_t first = starts_line(tokens_, next_) ? next_ : next_ - 1;
    tree_.aligned &=
        starts_line(tokens_, first) && (starts_line(tokens_, first + 1) || starts_line(tokens_, first + 2));
    ++next_;
    return token.text;
  }

  // NOLINTNEXTLINE(misc-no-recursion): at most four deep
  void parse_contents(CountedBlock& block, std::size_t depth) {
    Count count{take_heading("the number of {}s", depth)};
    const bool is_number = parse_stock_number(count.text).has_value();
    count.value = read_stock_number(count.text, reading_);
    if (!is_number && !by_lines_) throw StopReading{};
    last_counts_[depth] = count;

    std::uint64_t found = 0;
    for (; has_another(depth, found, count.value); ++found) {
      if (depth == rule_depth()) {
        parse_rule(block);
      } else {
        block.blocks.push_back({take_heading("the {}", depth), {}, {}});
        parse_contents(block.blocks.back(), depth + 1);
      }
    }
    if (found == count.value || !is_number) return;
    reading_.error(count.text, "this count declares {}, but {} follow{}",
                   count_of(count.value, nouns_[depth]), found, found == 1 ? "s" : "");
    if (!by_lines_) throw StopReading{};
  }

  void parse_rule(CountedBlock& block) {
    const std::size_t first = next_;
    if (by_lines_) {
      do {
        ++next_;
      } while (!starts_line(tokens_, next_));
    } else {
      next_ = std::min(first + least_fields(), tokens_.size());
      if (grammar_.version_2 && !starts_line(tokens_, next_)) ++next_;
    }
    const CountedRule rule = tokens_.subspan(first, next_ - first);
    const bool spans_lines = rule.front().line != rule.back().line;
    const bool shares_a_line = !starts_line(tokens_, first) || !starts_line(tokens_, next_);
    tree_.aligned &= !spans_lines && !shares_a_line;
    tree_.ragged |= spans_lines && shares_a_line;

    if (first_in_block_ != block.key.data()) check_first_size(rule.front().text);
    first_in_block_ = block.key.data();
    if (!has_right_fields(rule)) return;
    block.rules.push_back(rule);
    ++tree_.rule_count;
  }

  void check_first_size(Span size) {
    if (parse_stock_number(size).value_or(0) <= (grammar_.format == Format::han ? 1U : 0U)) return;
    reading_.error(
        size, "the first rule of a block must be for message size 0{}",
        grammar_.format == Format::han ? "" : "; add '0 0 0 0' to leave smaller ones to the defaults");
    if (!by_lines_) throw StopReading{};
  }

  bool has_right_fields(CountedRule rule) {
    const bool is_han = grammar_.format == Format::han;
    if (rule.size() < least_fields() || rule.size() > (is_han ? 2U : 5U)) {
      reading_.error(text_of(rule), "this rule has {}, but needs {}: {}{}", count_of(rule.size(), "field"),
                     least_fields(),
                     is_han ? "message size, component" : "message size, algorithm, fan-out, segment size",
                     least_fields() == 5 ? ", request limit" : "");
      return false;
    }
    if (rule.size() > least_fields() && !grammar_.version_2) {
      reading_.differs_from_stock(rule.back().text,
                                  "Tutti reads this fifth field as the request limit; without the first line "
                                  "'rule-file-version-2', stock Open MPI shifts all later fields");
    }
    return true;
  }

  void report_leftover() {
    tree_.has_leftover = true;
    const Span where = tokens_[next_].text;
    if (by_lines_) reading_.fatal(where, "this line fits no block; is a line missing or too many near it?");
    std::size_t depth = tree_.aligned ? depth_ahead().value_or(0) : 0;
    if (last_counts_[depth].text.empty()) depth = 0;
    const Count& count = last_counts_[depth];
    reading_.warning(where, "nothing from here on is used: the count on line {} declares {}, but more follow",
                     reading_.source().line_of(count.text), count_of(count.value, nouns_[depth]));
  }

  TokenSpan tokens_;
  Grammar grammar_;
  bool by_lines_;
  Reading& reading_;
  std::vector<std::string_view> nouns_;
  std::vector<Count> last_counts_;
  std::size_t next_ = 0;
  const char* first_in_block_ = nullptr;
  CountedTree tree_;
};

}  // namespace

bool is_laid_out_by_lines(TokenSpan tokens) {
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (!is_alone(tokens, i)) return i >= 3;
  }
  return false;
}

CountedTree parse_by_counts(TokenSpan tokens, const Grammar& grammar, Reading& reading) {
  return TreeParser(tokens, grammar, false, reading).parse();
}

CountedTree parse_by_lines(TokenSpan tokens, const Grammar& grammar, Reading& reading) {
  return TreeParser(tokens, grammar, true, reading).parse();
}

}  // namespace tutti
