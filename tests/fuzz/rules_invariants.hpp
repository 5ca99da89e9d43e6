// What must hold for any text at all. The fuzzer and the seeded tests share it.
#pragma once

#include <stdexcept>
#include <string>

#include "coll_base/rules/to_stock.hpp"
#include "coll_base/rules/writer.hpp"

namespace tutti::test {

/// The first invariant that the text breaks, or nothing.
inline std::string broken_invariant(const std::string& text, const ReadOptions& options) {
  const RuleFile file = load_rule_text(text, "f", options);
  if (file.has_errors && (!file.rules.empty() || file.messages.find(": error: ") == std::string::npos)) {
    return "a refused file has rules, or no message";
  }
  const std::string native = write_native(file.rules);
  const RuleFile again = load_rule_text(native, "native");
  if (again.has_errors || write_native(again.rules) != native)
    return "native text reads differently:\n" + native + again.messages;
  for (const Format format : {Format::classic, Format::json}) {
    const RuleFile stock = load_rule_text(write_stock(file.rules, {format, 4, 8}).text, "stock");
    if (stock.has_errors || stock.format != format) return "converted text is refused:\n" + stock.messages;
  }
  return {};
}

}  // namespace tutti::test
