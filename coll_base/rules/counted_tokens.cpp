#include "coll_base/rules/counted_tokens.hpp"

#include <algorithm>

#include "coll_base/rules/words.hpp"

namespace tutti {
namespace {

/// The first character and those after it that satisfy the predicate.
template <class Predicate>
Span run(Span rest, Predicate belongs) {
  return {rest.begin(), std::find_if_not(rest.begin() + 1, rest.end(), belongs)};
}

Span word_at(Span rest) {
  return run(rest, [](char c) { return is_name_part(c) || c == '-'; });
}

/// Takes in what would make the number wrong, such as a fraction, so that it is reported whole.
Span number_at(Span rest) {
  constexpr std::size_t longest_grouped = 27;
  const Span grouped = run(rest.substr(0, longest_grouped), [](char c) { return is_digit(c) || c == ','; });
  if (digit_groups(grouped, ",") == grouped) return grouped;
  const Span number = run(rest, [](char c) { return is_name_part(c) || c == '.'; });
  return number.substr(0, number.find_last_not_of('.') + 1);
}

}  // namespace

CountedText scan_counted(std::string_view text, Diagnostics& diagnostics) {
  CountedText scanned;
  auto& tokens = scanned.tokens;
  int line = 1;
  bool in_brackets = false;
  for (Span rest = text; !rest.empty();) {
    const char first = rest.front();
    const char second = rest.size() > 1 ? rest[1] : '\n';
    Span taken = rest.substr(0, 1);
    if (first == '\n') {
      ++line;
    } else if (first == '#') {
      taken = rest.substr(0, rest.find('\n'));
    } else if (is_digit(first) || ((first == '-' || first == '+') && is_digit(second))) {
      taken = number_at(rest);
      tokens.push_back({taken, {}, line, false, in_brackets});
    } else if (is_letter(first)) {
      taken = word_at(rest);
      if (tokens.empty() && normal_name(taken).starts_with("rule_file_version_")) {
        scanned.header = taken;
      } else {
        tokens.push_back({taken, {}, line, true, in_brackets});
      }
    } else if (first == '@' && is_name_part(second) && !tokens.empty() && tokens.back().suffix.empty()) {
      taken = word_at(rest);
      tokens.back().suffix = taken.substr(1);
    } else if (first == '[' || first == ']') {
      in_brackets = first == '[';
      if (scanned.bracket.empty()) scanned.bracket = taken;
    } else if (!is_blank(first) && scanned.punctuation.empty()) {
      scanned.punctuation = run(rest, [](unsigned char c) { return (c & 0xc0U) == 0x80; });
    }
    if (tokens.size() > limits::items)
      diagnostics.fatal(taken, "more than the limit of {} numbers", limits::items);
    rest.remove_prefix(taken.size());
  }
  return scanned;
}

}  // namespace tutti
