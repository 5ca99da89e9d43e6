// A source's text, and messages that point into it as a compiler's do.
#pragma once

#include <cstdint>
#include <format>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "coll_base/rules/limits.hpp"
#include "coll_base/rules/rule.hpp"

namespace tutti {

/// A piece of `SourceText::text()`. The default one stands for the source as a whole.
using Span = std::string_view;

/// From the start of `first` to the end of `last`.
inline Span join_spans(Span first, Span last) { return {first.begin(), last.end()}; }

class SourceText {
 public:
  /// A setting's value is not `numbered`: its rules are cited without a line.
  SourceText(std::string text, std::string_view name, bool numbered);
  SourceText(const SourceText&) = delete;
  SourceText& operator=(const SourceText&) = delete;

  /// Without a byte-order mark and Markdown fences, and with "\n" for every kind of line end.
  std::string_view text() const { return text_; }
  const std::string& name() const { return *name_; }
  int line_of(Span span) const;
  Span line_text(int line) const;
  Origin origin_of(Span span) const { return {name_, numbered_ ? line_of(span) : 0}; }

 private:
  std::string text_;
  std::shared_ptr<const std::string> name_;
  bool numbered_;
  std::vector<std::uint32_t> line_starts_{0};
};

/// Thrown after an error that leaves nothing more to read.
struct StopReading {};

class Diagnostics {
 public:
  explicit Diagnostics(const SourceText& source) : source_(&source) {}

  /// Throws `StopReading` at the limit on messages.
  template <class... Args>
  void error(Span where, std::format_string<Args...> format, Args&&... args) {
    add_error(where, std::format(format, std::forward<Args>(args)...));
  }
  template <class... Args>
  [[noreturn]] void fatal(Span where, std::format_string<Args...> format, Args&&... args) {
    error(where, format, std::forward<Args>(args)...);
    throw StopReading{};
  }
  template <class... Args>
  void warning(Span where, std::format_string<Args...> format, Args&&... args) {
    if (++warnings_ > limits::messages) return;
    messages_.push_back({where, "warning", std::format(format, std::forward<Args>(args)...)});
  }

  std::size_t error_count() const { return errors_; }
  bool has_errors() const { return errors_ > 0; }
  /// False once warnings are only counted, so that costly hints can be left out.
  bool shows_warnings() const { return warnings_ < limits::messages; }
  /// In the order of the text.
  std::string render() const;

 private:
  struct Message {
    Span where;
    std::string_view severity;
    std::string text;
  };
  void add_error(Span where, std::string text);
  std::string render(const Message& message) const;

  const SourceText* source_;
  std::vector<Message> messages_;
  std::size_t errors_ = 0;
  std::size_t warnings_ = 0;
};

}  // namespace tutti
