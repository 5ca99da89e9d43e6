// Cuts the native language into tokens.
#pragma once

#include <cstdint>

#include "coll_base/rules/diagnostics.hpp"
#include "coll_base/rules/words.hpp"

namespace tutti {

class NativeLexer {
 public:
  enum class Kind : std::uint8_t { name, number, symbol, end_of_rule, end_of_text };
  struct Token {
    Kind kind = Kind::end_of_text;
    Span text;
  };

  explicit NativeLexer(std::string_view text) : rest_(text) { take(); }

  const Token& peek() const { return next_; }
  /// The token that was taken last.
  Span previous() const { return previous_; }
  bool at(Kind kind) const { return next_.kind == kind; }
  bool at(std::string_view symbol) const { return next_.text == symbol; }
  bool at_end_of_rule() const { return at(Kind::end_of_rule) || at(Kind::end_of_text); }

  Span take() {
    previous_ = next_.text;
    skip_blanks_and_comment();
    next_ = scan();
    rest_.remove_prefix(next_.text.size());
    return previous_;
  }
  bool take_if(std::string_view symbol) {
    if (!at(symbol)) return false;
    take();
    return true;
  }

 private:
  void skip_blanks_and_comment() {
    // Text pasted from a web page has these for spaces.
    constexpr std::string_view no_break_space = "\xc2\xa0";
    while (!rest_.empty() && (is_blank(rest_.front()) || rest_.starts_with(no_break_space))) {
      rest_.remove_prefix(is_blank(rest_.front()) ? 1 : no_break_space.size());
    }
    if (rest_.starts_with('#') || rest_.starts_with("//"))
      rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
  }

  /// The first character, and those after it for which `belongs(character, next)` holds.
  template <class Predicate>
  Span run(Predicate belongs) const {
    std::size_t size = 1;
    while (size < rest_.size() && belongs(rest_[size], size + 1 < rest_.size() ? rest_[size + 1] : '\n'))
      ++size;
    return rest_.substr(0, size);
  }

  Token scan() const {
    if (rest_.empty()) return {Kind::end_of_text, rest_};
    const char first = rest_.front();
    if (first == '\n' || first == ';') return {Kind::end_of_rule, rest_.substr(0, 1)};
    if (is_digit(first)) {
      return {Kind::number,
              run([](char c, char next) { return is_name_part(c) || (c == '.' && is_digit(next)); })};
    }
    if (is_name_part(first)) {
      return {Kind::name,
              run([](char c, char next) { return is_name_part(c) || (c == '-' && next != '>'); })};
    }
    for (const std::string_view symbol : {"->", "..", ">=", "<=", "=>", "=="}) {
      if (rest_.starts_with(symbol)) return {Kind::symbol, rest_.substr(0, 2)};
    }
    return {Kind::symbol, run([](unsigned char c, char) { return (c & 0xc0U) == 0x80; })};
  }

  std::string_view rest_;
  Token next_;
  Span previous_;
};

}  // namespace tutti
