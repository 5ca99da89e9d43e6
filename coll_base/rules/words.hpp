// Names and numbers as people write them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace tutti {

// Unlike <cctype>, these ignore the application's locale.
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_name_part(char c) { return is_letter(c) || is_digit(c) || c == '_'; }
constexpr bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\f' || c == '\v'; }

/// Lower case, with `_` for `-`.
std::string normal_name(std::string_view name);

template <class Enum>
std::optional<Enum> find_name(std::span<const std::string_view> names, std::string_view normal) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] == normal) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

/// The user's text in quotes, shortened, and safe for a terminal.
std::string quote(std::string_view text);
/// Control characters become `?`.
std::string printable(std::string_view text);

/// "did you mean 'x'?" if one of the choices is close, or else "expected a, b or c".
std::string suggest(std::string_view written, std::span<const std::string_view> choices);

/// "1 rule", "2 rules".
std::string count_of(std::uint64_t count, std::string_view noun);

/// The bytes in `B`, `K`, `KB`, `KiB` and so on up to `G`, in any letter case.
std::optional<std::uint64_t> unit_factor(std::string_view unit);

/// Decimal digits with an optional unit. Nothing for other text, or from 2^63 on.
std::optional<std::uint64_t> parse_size(std::string_view text);

/// Why `parse_size` refuses the text, and what to write.
std::string explain_bad_number(std::string_view text);

/// The start of `text` if it is like "1,048,576", and otherwise nothing.
std::string_view digit_groups(std::string_view text, std::string_view separator);

/// "inf", "max" and their like, for the end of a range.
bool means_no_limit(std::string_view word);

}  // namespace tutti
