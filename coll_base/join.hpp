#pragma once

#include <format>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>

namespace tutti {

/// The items as text, with the separator between them.
template <std::ranges::input_range Items>
std::string join(Items&& items, std::string_view separator) {
  std::string text;
  std::string_view before;
  for (const auto& item : items) text += std::format("{}{}", std::exchange(before, separator), item);
  return text;
}

}  // namespace tutti
