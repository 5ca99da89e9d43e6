#include "coll_base/rules/words.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <format>
#include <numeric>
#include <vector>

#include "coll_base/catalogue.hpp"
#include "coll_base/join.hpp"

namespace tutti {
namespace {

constexpr std::size_t longest_quote = 48;
constexpr std::uint64_t number_limit = std::uint64_t{1} << 63;

/// Insertions, deletions, replacements and swaps of neighbours.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  std::vector<std::size_t> two_above = row;
  for (std::size_t i = 1; i <= from.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string normal_name(std::string_view name) {
  std::string normal(name);
  for (char& c : normal) {
    if (c == '-') c = '_';
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return normal;
}

std::string printable(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c == '\t') c = ' ';
    if (static_cast<unsigned char>(c) < ' ' || c == '\x7f') c = '?';
  }
  return result;
}

std::string quote(std::string_view text) {
  return std::format("'{}{}'", printable(text.substr(0, longest_quote)),
                     text.size() > longest_quote ? "..." : "");
}

std::string suggest(std::string_view written, std::span<const std::string_view> choices) {
  const std::string normal = normal_name(written.substr(0, longest_quote));
  std::string_view closest;
  std::size_t least = std::max<std::size_t>(normal.size() / 3, 1) + 1;
  for (const std::string_view choice : choices) {
    const std::size_t distance = edit_distance(normal, normal_name(choice));
    if (distance < least) {
      least = distance;
      closest = choice;
    }
  }
  if (!closest.empty()) return std::format("did you mean '{}'?", closest);
  if (choices.size() < 2) return std::format("expected {}", choices.empty() ? "none" : choices.front());
  return std::format("expected {} or {}", join(choices.first(choices.size() - 1), ", "), choices.back());
}

std::string count_of(std::uint64_t count, std::string_view noun) {
  return std::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::optional<std::uint64_t> unit_factor(std::string_view unit) {
  if (unit.empty() || unit == "b" || unit == "B") return 1;
  const std::string normal = normal_name(unit.substr(0, 4));
  const std::size_t power = std::string_view("kmg").find(normal.front());
  const std::string_view rest = std::string_view(normal).substr(1);
  if (power == std::string_view::npos || !(rest.empty() || rest == "b" || rest == "ib")) return std::nullopt;
  return std::uint64_t{1024} << (10 * power);
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  std::uint64_t value = 0;
  const auto [unit, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{}) return std::nullopt;
  const auto factor = unit_factor({unit, text.end()});
  if (!factor || value >= number_limit / *factor) return std::nullopt;
  return value * *factor;
}

std::string explain_bad_number(std::string_view text) {
  if (!digit_groups(text, ",").empty())
    return std::format("{} has a thousands separator; write it without commas", quote(text));
  double value = 0;
  const auto [unit, error] = std::from_chars(text.begin(), text.end(), value);
  if (error == std::errc::invalid_argument || !std::isfinite(value)) {
    return std::format("expected a number, found {}", quote(text));
  }
  if (text.starts_with('-')) return std::format("{} is negative", quote(text));
  const auto factor = unit_factor({unit, text.end()});
  if (!factor) return std::format("{} is not a decimal number with an optional K, M or G", quote(text));
  value *= static_cast<double>(*factor);
  if (error != std::errc{} || value >= static_cast<double>(number_limit)) {
    return std::format("{} is too large", quote(text));
  }
  return std::format("{} is not a whole number in plain digits; did you mean '{}'?", quote(text),
                     spell_size(static_cast<Bytes>(value)));
}

std::string_view digit_groups(std::string_view text, std::string_view separator) {
  const auto digits_at = [text](std::size_t start) {
    return std::min(text.find_first_not_of("0123456789", start), text.size()) - start;
  };
  const std::size_t head = digits_at(0);
  if (head == 0 || head > 3 || text.front() == '0') return {};
  constexpr std::size_t longest = 48;
  std::size_t end = head;
  while (end < longest && text.substr(end).starts_with(separator) && digits_at(end + separator.size()) == 3)
    end += separator.size() + 3;
  return text.substr(0, end == head ? 0 : end);
}

bool means_no_limit(std::string_view word) {
  constexpr std::array<std::string_view, 7> words{"inf",       "infinity", "infinite", "max",
                                                  "unlimited", "*",        "∞"};
  return std::ranges::contains(words, normal_name(word));
}

}  // namespace tutti
