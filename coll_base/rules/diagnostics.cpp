#include "coll_base/rules/diagnostics.hpp"

#include <algorithm>
#include <format>
#include <functional>
#include <utility>

#include "coll_base/rules/words.hpp"

namespace tutti {
namespace {

/// Of a long line, only this much on each side of the fault is shown.
constexpr std::size_t context_bytes = 100;

std::size_t characters_in(std::string_view utf8) {
  return std::count_if(utf8.begin(), utf8.end(), [](unsigned char c) { return (c & 0xc0U) != 0x80; });
}

/// Three backticks or tildes, and perhaps the name of a language.
bool is_markdown_fence(Span line) {
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  if (!line.starts_with("```") && !line.starts_with("~~~")) return false;
  line.remove_prefix(std::min(line.find_first_not_of("`~ \t"), line.size()));
  return std::ranges::all_of(line.substr(0, line.find_last_not_of(" \t") + 1), is_name_part);
}

}  // namespace

SourceText::SourceText(std::string text, std::string_view name, bool numbered)
    : text_(std::move(text)), name_(std::make_shared<const std::string>(name)), numbered_(numbered) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  std::uint32_t kept = 0;
  for (std::size_t i = text_.starts_with(byte_order_mark) ? byte_order_mark.size() : 0; i < text_.size();
       ++i) {
    if (text_[i] == '\r' && text_[i + 1] == '\n') continue;
    text_[kept] = text_[i] == '\r' ? '\n' : text_[i];
    if (text_[kept++] == '\n') line_starts_.push_back(kept);
  }
  text_.resize(kept);
  for (int line = 1; std::cmp_less_equal(line, line_starts_.size()); ++line) {
    const Span fence = line_text(line);
    if (is_markdown_fence(fence)) text_.replace(line_starts_[line - 1], fence.size(), fence.size(), ' ');
  }
}

int SourceText::line_of(Span span) const {
  const auto offset = static_cast<std::uint32_t>(span.data() - text_.data());
  return static_cast<int>(std::upper_bound(line_starts_.begin(), line_starts_.end(), offset) -
                          line_starts_.begin());
}

Span SourceText::line_text(int line) const {
  const Span rest = text().substr(line_starts_[line - 1]);
  return rest.substr(0, rest.find('\n'));
}

void Diagnostics::add_error(Span where, std::string text) {
  if (errors_ < limits::messages) messages_.push_back({where, "error", std::move(text)});
  if (++errors_ >= limits::messages) throw StopReading{};
}

std::string Diagnostics::render(const Message& message) const {
  const std::string name = printable(source_->name());
  if (message.where.data() == nullptr)
    return std::format("{}: {}: {}\n", name, message.severity, message.text);

  const int number = source_->line_of(message.where);
  const Span line = source_->line_text(number);
  const auto offset = static_cast<std::size_t>(message.where.data() - line.data());
  const std::size_t hidden = offset - std::min(offset, context_bytes);
  const std::string before = (hidden > 0 ? "..." : "") + printable(line.substr(hidden, offset - hidden));
  const Span after = line.substr(offset, context_bytes);
  const std::size_t width = characters_in(after.substr(0, message.where.size()));
  return std::format("{}:{}:{}: {}: {}\n{:5} | {}{}{}\n{:5} | {}{:~<{}}\n", name, number,
                     characters_in(line.substr(0, offset)) + 1, message.severity, message.text, number,
                     before, printable(after), after.end() == line.end() ? "" : "...", "",
                     std::string(characters_in(before), ' '), "^", std::max<std::size_t>(width, 1));
}

std::string Diagnostics::render() const {
  std::vector<Message> sorted = messages_;
  std::stable_sort(sorted.begin(), sorted.end(), [](const Message& left, const Message& right) {
    return std::less<>{}(left.where.data(), right.where.data());
  });
  std::string text;
  for (const Message& message : sorted) text += render(message);
  if (warnings_ > limits::messages) {
    text += render({{}, "note", count_of(warnings_ - limits::messages, "more warning") + " not shown"});
  }
  if (errors_ >= limits::messages)
    text += render({{}, "note", "stopped after " + count_of(limits::messages, "error")});
  return text;
}

}  // namespace tutti
