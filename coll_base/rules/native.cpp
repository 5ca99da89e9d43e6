// Parses the native language:
//
//   rule      = collective {"," collective} {condition} "->" algorithm {parameter "=" number}
//   condition = key "=" range {"," range}  |  ("mode" | "level" | "cpu") "=" name {"," name}
//   range     = number | [number] ".." [number | "inf" | "max"]
//
// After a fault the parser goes on with the next part of the rule, so that one pass finds them all.
#include <algorithm>
#include <bit>
#include <format>

#include "coll_base/rules/native_lexer.hpp"
#include "coll_base/rules/native_line.hpp"
#include "coll_base/rules/writer.hpp"

namespace tutti {
namespace {

using TokenKind = NativeLexer::Kind;

/// The keys of `condition_keys` come first.
constexpr std::array<std::string_view, 8> key_names{"nodes", "ppn",  "ranks", "bytes",
                                                    "total", "mode", "level", "cpu"};

/// Thrown after an error, to give up on one part of a rule.
struct SkipPart {};

std::string explain_unknown_collective(Span written) {
  std::string name = normal_name(written);
  if (name.starts_with("mpi_")) name.erase(0, 4);
  std::vector<std::string> spellings;
  for (const std::string_view plain : collective_names) {
    spellings.insert(spellings.end(),
                     {std::string(plain), std::format("i{}", plain), std::format("{}_init", plain)});
  }
  if (name == "broadcast") name = "bcast";
  const std::string hint = suggest(name, std::vector<std::string_view>(spellings.begin(), spellings.end()));
  return std::format("unknown collective {}; {}", quote(written),
                     hint.ends_with('?') ? hint : suggest("", collective_names));
}

class Parser {
 public:
  explicit Parser(Reading& reading) : reading_(reading), lexer_(reading.source().text()) {}

  void parse() {
    for (; !lexer_.at(TokenKind::end_of_text); lexer_.take()) {
      if (!lexer_.at_end_of_rule()) parse_rule();
    }
  }

 private:
  void parse_rule() {
    line_ = {};
    given_ = {};
    const std::size_t errors = reading_.error_count();
    const std::size_t rules = reading_.rules.size();
    const Span start = lexer_.peek().text;
    try {
      parse_collectives();
      while (!lexer_.take_if("->")) parse_condition_or_skip();
      if (!lexer_.at(TokenKind::name) && !lexer_.at(TokenKind::number)) expected("an algorithm");
      line_.algorithm = lexer_.take();
      while (!lexer_.at_end_of_rule()) parse_setting();
    } catch (const SkipPart&) {
      while (!lexer_.at_end_of_rule()) lexer_.take();
    }
    line_.text = join_spans(start, lexer_.previous());
    if (!line_.algorithm.empty()) add_rules(std::move(line_), reading_);
    // What is left of a wrong rule must not be said to shadow others.
    if (reading_.error_count() > errors) reading_.keep_only(rules);
  }

  [[noreturn]] void fail(Span where, std::string_view message) {
    reading_.error(where, "{}", message);
    throw SkipPart{};
  }

  [[noreturn]] void expected(std::string_view what) {
    if (lexer_.at_end_of_rule()) {
      fail({lexer_.previous().end(), lexer_.previous().end()},
           std::format("expected {} after {}", what, quote(lexer_.previous())));
    }
    fail(lexer_.peek().text, std::format("expected {}, found {}{}", what, quote(lexer_.peek().text),
                                         lexer_.at("\x1b") ? ", which starts a terminal's colour code" : ""));
  }

  void parse_collectives() {
    do {
      if (lexer_.take_if("*")) {
        line_.every_collective = true;
      } else if (lexer_.at(TokenKind::name)) {
        add_target(lexer_.take());
      } else {
        expected("a collective or '*'");
      }
    } while (lexer_.take_if(","));
  }

  void add_target(Span written) {
    const std::string name = normal_name(written);
    const auto add = [&](std::string_view plain, std::initializer_list<Mode> modes) {
      const auto collective = find_name<Collective>(collective_names, plain);
      if (!collective) return false;
      NativeLine::Target& target = line_.targets[index_of(*collective)];
      target.name = written;
      for (const Mode mode : modes) target.modes.insert(mode);
      return true;
    };
    using enum Mode;
    if (add(name, {blocking, nonblocking, persistent})) return;
    if (name.starts_with('i') && add(name.substr(1), {nonblocking, persistent})) return;
    if (name.ends_with("_init") && add(name.substr(0, name.rfind('_')), {persistent})) return;
    if (lexer_.at("=")) fail(written, "a rule starts with its collectives, or with '*' for all");
    reading_.error(written, "{}", explain_unknown_collective(written));
  }

  void parse_condition_or_skip() {
    if (!lexer_.at(TokenKind::name)) expected("a condition, or '->' and an algorithm");
    const Span key = lexer_.take();
    try {
      parse_condition(key);
    } catch (const SkipPart&) {
      const auto at_key = [this] {
        return lexer_.at(TokenKind::name) &&
               find_name<std::size_t>(key_names, normal_name(lexer_.peek().text));
      };
      while (!lexer_.at_end_of_rule() && !lexer_.at("->") && !at_key()) lexer_.take();
      if (lexer_.at_end_of_rule()) throw;
    }
  }

  void parse_condition(Span written) {
    const std::string name = normal_name(written);
    const auto index = find_name<std::size_t>(key_names, name);
    if (!index) fail(written, explain_unknown_key(written));
    const Key* key = *index < condition_keys.size() ? &condition_keys[*index] : nullptr;
    if (key != nullptr) refuse_comparison(*key, written);
    if (!lexer_.take_if("=")) expected("'='");
    if (given_.contains(*index)) {
      fail(written, std::format("'{}' is given twice; write one range (A..B) or list (A,B)", name));
    }
    given_.insert(*index);

    if (key != nullptr) {
      if (key->is_size) line_.size_key = written;
      line_.conditions.*key->values = parse_values(*key);
    } else if (name == "mode") {
      line_.modes = parse_names<Mode>("mode", mode_names);
    } else if (name == "cpu") {
      line_.cpus = parse_names<Cpu>("cpu", cpu_names);
    } else {
      line_.levels = parse_names<Level>("level", level_names);
    }
  }

  std::string explain_unknown_key(Span written) const {
    const std::string name = normal_name(written);
    if (find_name<Parameter>(parameter_names, name)) {
      return std::format("'{}' is a parameter; write it after the algorithm", name);
    }
    if (find_name<Collective>(collective_names, name)) return "write a comma between collectives";
    for (const Collective collective : all_collectives) {
      if (!lexer_.at("=") && find_algorithm(collective, Level::whole, name) != nullptr) {
        return std::format("expected '->' before the algorithm {}", quote(written));
      }
    }
    return std::format("unknown key {}; {}", quote(written), suggest(written, key_names));
  }

  void refuse_comparison(const Key& key, Span written) {
    if (!lexer_.at(">") && !lexer_.at(">=") && !lexer_.at("<") && !lexer_.at("<=")) return;
    const Span comparison = lexer_.take();
    const std::uint64_t bound = parse_number(key.is_size);
    const std::uint64_t step = comparison.ends_with('=') ? 0 : 1;
    const Interval meant = comparison.starts_with('>') ? Interval{bound + step, unbounded}
                                                       : Interval{0, bound - std::min(step, bound)};
    refuse_spelling(written, std::format("{}={}", key.name, spell(meant, key.is_size)));
  }

  [[noreturn]] void refuse_spelling(Span start, std::string_view right) {
    const Span written = join_spans(start, lexer_.previous());
    fail(written, std::format("write {} as '{}'", quote(written), right));
  }

  template <class Enum>
  EnumSet<Enum> parse_names(std::string_view noun, std::span<const std::string_view> names) {
    EnumSet<Enum> values;
    do {
      if (!lexer_.at(TokenKind::name)) expected(std::format("a {}", noun));
      const Span written = lexer_.take();
      const auto value = find_name<Enum>(names, normal_name(written));
      if (!value)
        fail(written, std::format("unknown {} {}; {}", noun, quote(written), suggest(written, names)));
      values.insert(*value);
    } while (lexer_.take_if(","));
    return values;
  }

  Values parse_values(const Key& key) {
    const Span start = lexer_.peek().text;
    std::vector<Interval> intervals;
    do {
      if (intervals.size() == limits::items) {
        reading_.fatal(start, "more than the limit of {} ranges", limits::items);
      }
      intervals.push_back(parse_range(key));
    } while (lexer_.take_if(","));
    return make_values(std::move(intervals));
  }

  /// Looks at the next number. Commas also make lists, so "128,256" is ambiguous where a list may stand.
  void check_digit_groups(bool is_size, bool may_be_list) {
    const Span rest(lexer_.peek().text.begin(), reading_.source().text().end());
    for (const std::string_view separator : {",", ".", "'", "_", " ", "\xc2\xa0", "\xe2\x80\xaf"}) {
      const Span groups = digit_groups(rest, separator);
      if (groups.empty()) continue;
      const Span after = rest.substr(groups.size());
      if (separator == "." && !after.empty() && is_letter(after.front())) return;  // a fraction, as in 1.500M
      std::string digits(groups);
      std::erase_if(digits, [](char c) { return !is_digit(c); });
      if (separator == "," && may_be_list && !groups.contains(",0")) {
        const bool is_in_longer_list = lexer_.previous() == "," || after.starts_with(',');
        const bool joins_two_ranges = lexer_.previous() == ".." && after.starts_with("..");
        const std::uint64_t value = parse_size(digits).value_or(1);
        if (is_in_longer_list || joins_two_ranges || !(is_size || std::has_single_bit(value))) return;
        if (!is_size || value % 1024 != 0) {
          return reading_.warning(
              groups,
              "{} is read as a list; write '{}' for one number, or a space after each comma "
              "for a list",
              quote(groups), digits);
        }
      }
      fail(groups,
           std::format("{} has a thousands separator; write '{}'{}", quote(groups), digits,
                       separator == "," && may_be_list ? ", or a space after each comma for a list" : ""));
    }
  }

  Interval parse_range(const Key& key) {
    const Span start = lexer_.peek().text;
    Interval range;
    if (!lexer_.at("..")) range.first = parse_number(key.is_size);
    const bool misspelt =
        lexer_.at("-") || lexer_.at(":") || lexer_.at("+") || lexer_.at("–") || lexer_.at("…");
    if (!misspelt && !lexer_.at("..")) return {range.first, range.first};
    lexer_.take();
    if (means_no_limit(lexer_.peek().text)) {
      lexer_.take();
    } else if (lexer_.at(TokenKind::number) || start == "..") {
      range.last = parse_number(key.is_size);
    }
    if (misspelt) refuse_spelling(start, spell(range, key.is_size));
    if (range.first > range.last) {
      fail(join_spans(start, lexer_.previous()), std::format("this range is empty; did you mean '{}'?",
                                                             spell({range.last, range.first}, key.is_size)));
    }
    return range;
  }

  std::uint64_t parse_number(bool is_size, bool may_be_list = true) {
    if (!lexer_.at(TokenKind::number)) expected("a number");
    check_digit_groups(is_size, may_be_list);
    Span where = lexer_.take();
    std::string text(where);
    if (is_size && lexer_.at(TokenKind::name) && unit_factor(lexer_.peek().text)) {
      text += lexer_.peek().text;
      where = join_spans(where, lexer_.take());
    }
    const auto value = parse_size(text);
    if (!value) fail(where, explain_bad_number(text));
    return *value;
  }

  void parse_setting() {
    if (!lexer_.at(TokenKind::name)) expected("a parameter or the end of the rule");
    const Span written = lexer_.take();
    const std::string name = normal_name(written);
    const auto parameter = find_name<Parameter>(parameter_names, name);
    if (!parameter) return skip_unknown_setting(written);
    if (!lexer_.take_if("=")) expected("'='");
    const std::uint64_t value = parse_number(is_size(*parameter), false);
    auto& setting = line_.settings[index_of(*parameter)];
    if (setting) reading_.error(written, "'{}' is given twice", name);
    setting = {join_spans(written, lexer_.previous()), value};
  }

  void skip_unknown_setting(Span written) {
    if (find_name<std::size_t>(key_names, normal_name(written))) {
      reading_.error(written, "{} is a condition; write it before '->'", quote(written));
    } else {
      reading_.error(written, "unknown parameter {}; {}", quote(written), suggest(written, parameter_names));
    }
    if (!lexer_.take_if("=") || lexer_.at_end_of_rule()) throw SkipPart{};
    do {
      lexer_.take();
    } while (!lexer_.at_end_of_rule() && !lexer_.at(TokenKind::name));
  }

  Reading& reading_;
  NativeLexer lexer_;
  NativeLine line_;
  EnumSet<std::size_t> given_;
};

}  // namespace

void read_native(Reading& reading) { Parser(reading).parse(); }

}  // namespace tutti
