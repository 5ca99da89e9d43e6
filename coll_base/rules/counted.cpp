// Finds out which counted format a file has, and whether stock's reading of it can be trusted.
//
// Stock sees one stream of numbers. That reading is taken when it fits the file; when it does not, or
// when the lines show that fields have shifted, the lines decide.
#include <algorithm>
#include <format>

#include "coll_base/rules/counted_tree.hpp"
#include "coll_base/rules/stock_algorithms.hpp"
#include "coll_base/rules/words.hpp"

namespace tutti {
namespace {

using Tokens = std::vector<CountedToken>;

constexpr std::array<Format, 4> counted_formats{Format::classic, Format::nodes, Format::nodes_with_requests,
                                                Format::han};

class CountedReader {
 public:
  CountedReader(const ReadOptions& options, Reading& reading)
      : options_(options), reading_(reading), text_(scan_counted(reading.source().text(), reading)) {
    const Tokens& all = text_.tokens;
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (!all[i].in_brackets && !text_.bracket.empty()) outside_brackets_.push_back(all[i]);
      if (all[i].is_word && !is_in_algorithm_field(i) && first_remark_.empty()) first_remark_ = all[i].text;
    }
    for (std::size_t i = 0; i < all.size() && !first_remark_.empty(); ++i) {
      if (!all[i].is_word || is_in_algorithm_field(i)) without_remarks_.push_back(all[i]);
    }
  }

  void read() {
    const Format expected = options_.format.value_or(Format::classic);
    std::optional<Fit> best = fit(expected, true);
    for (const Format format : counted_formats) {
      if (format == expected || (options_.format && best)) continue;
      std::optional<Fit> other = fit(format, false);
      if (!other || other->tree.rule_count == 0) continue;
      if (options_.format) {
        reading_.error({}, "this is not a {} file, but it would fit the {} format; {}", name_of(expected),
                       name_of(format), how_to_name(format));
      } else if (!best || (best->tree.has_leftover && !other->tree.has_leftover)) {
        best = std::move(other);
      } else if (!other->tree.has_leftover) {
        best->reading.warning({},
                              "ambiguous: Tutti reads this as a {} file, but it also fits the {} format; {}",
                              name_of(best->format), name_of(format), how_to_name(format));
      }
    }
    if (best) {
      reading_ = std::move(best->reading);
      interpret(best->format, best->tree, *best->tokens);
    } else {
      explain_misfit(options_.format ? expected : guess_format());
    }
  }

 private:
  struct Fit {
    Format format;
    const Tokens* tokens;
    Reading reading;
    CountedTree tree;
  };

  /// A word that follows the first number of its line and stands before another number.
  bool is_in_algorithm_field(std::size_t i) const {
    const Tokens& all = text_.tokens;
    const auto is_number_beside = [&](std::size_t j) {
      return j < all.size() && all[j].line == all[i].line && !all[j].is_word;
    };
    return is_number_beside(i - 1) && is_number_beside(i + 1);
  }

  Grammar grammar_of(Format format) const {
    const Span header = text_.header;
    return {format, format != Format::han && format != Format::nodes_with_requests && !header.empty() &&
                        parse_size(header.substr(header.find_last_of("-_") + 1)) > 1U};
  }

  const Tokens& tokens_for(Format format) const {
    return format == Format::han && !text_.bracket.empty() ? outside_brackets_ : text_.tokens;
  }

  std::optional<Fit> fit(Format format, bool is_expected) const {
    if (format != Format::han && !first_remark_.empty()) {
      // Words that stock skips may be remarks without '#'. If they are names, the counts will not fit.
      auto result = fit(format, is_expected, without_remarks_);
      if (result && (!result->tree.has_leftover || result->tree.aligned)) return result;
    }
    return fit(format, is_expected, tokens_for(format));
  }

  std::optional<Fit> fit(Format format, bool is_expected, const Tokens& tokens) const {
    Fit result{format, &tokens, Reading(reading_.source()), {}};
    try {
      result.tree = parse_by_counts(tokens, grammar_of(format), result.reading);
    } catch (const StopReading&) {
      return std::nullopt;
    }
    const CountedTree& tree = result.tree;
    const bool plausible = is_laid_out_by_lines(tokens)
                               ? tree.aligned || (is_expected && !tree.ragged && !tree.has_leftover)
                               : is_expected || !tree.has_leftover;
    if (!plausible || result.reading.has_errors()) return std::nullopt;
    return result;
  }

  /// Five counts and keys stand before the first rule of a classic file, and seven in the others.
  Format guess_format() const {
    const Tokens& tokens = tokens_for(Format::han);
    const auto first_rule =
        std::adjacent_find(tokens.begin(), tokens.end(),
                           [](const auto& left, const auto& right) { return left.line == right.line; });
    if (first_rule == tokens.end() || first_rule - tokens.begin() < 7) return Format::classic;
    const auto fields = std::count_if(first_rule, tokens.end(),
                                      [&](const auto& token) { return token.line == first_rule->line; });
    return fields == 2 ? Format::han : Format::nodes;
  }

  std::string how_to_name(Format format) const {
    if (format == Format::han) return "for that, name it in coll_han_dynamic_rules_filename (--format han)";
    const int number = static_cast<int>(index_of(format) - index_of(Format::classic));
    return std::format("for that, set coll_{}_dynamic_rules_fileformat={} (--format {}{})",
                       name_of(component_of(options_)), number, options_.libnbc ? "libnbc-" : "",
                       name_of(format));
  }

  void explain_misfit(Format format) {
    reading_.format = format;
    const Tokens& tokens = tokens_for(format);
    const auto parse = is_laid_out_by_lines(tokens) ? parse_by_lines : parse_by_counts;
    interpret(format, parse(tokens, grammar_of(format), reading_), tokens);
  }

  void interpret(Format format, const CountedTree& tree, const Tokens& tokens) {
    reading_.format = format;
    if (!text_.header.empty() && text_.header.data() != reading_.source().text().data()) {
      reading_.differs_from_stock(text_.header,
                                  "stock Open MPI drops the file unless it starts with this header");
    }
    if (&tokens == &without_remarks_) warn_of_skipped(first_remark_);
    warn_of_skipped(text_.punctuation.empty() && format != Format::han ? text_.bracket : text_.punctuation);
    if (format == Format::han) return read_han_tree(tree.root, reading_);
    reading_.stock_misreads |=
        std::any_of(text_.tokens.begin(), text_.tokens.end(),
                    [](const CountedToken& token) { return token.is_word || !token.suffix.empty(); });
    read_tuned_tree(tree.root, options_, reading_);
  }

  void warn_of_skipped(Span text) {
    if (!text.empty())
      reading_.warning(text, "{} and other stray text is skipped; a comment starts with '#'", quote(text));
  }

  const ReadOptions& options_;
  Reading& reading_;
  CountedText text_;
  Span first_remark_;
  // Filled only if they would differ from all tokens.
  Tokens outside_brackets_;
  Tokens without_remarks_;
};

}  // namespace

void read_counted(const ReadOptions& options, Reading& reading) { CountedReader(options, reading).read(); }

}  // namespace tutti
