// What the tests of rule files share.
#pragma once

#include <gtest/gtest.h>

#include <string>

#include "coll_base/rules/files.hpp"
#include "coll_base/rules/writer.hpp"

namespace tutti::test {

inline RuleFile load(std::string text, const ReadOptions& options = {}) {
  return load_rule_text(std::move(text), "f", options);
}

/// A line for each rule: its conditions, the algorithm's name, and the parameters that are not at their
/// presets.
inline std::string brief(const Rules& rules) {
  std::string text;
  for (const Rule& rule : rules) {
    const std::string line = spell(rule);
    text += line.substr(0, line.find("-> ") + 3) + std::string(rule.algorithm->name);
    for (const ParameterSpec& spec : rule.algorithm->parameters) {
      const std::uint64_t value = rule.parameters[spec.parameter];
      if (value != spec.preset)
        text += ' ' + std::string(name_of(spec.parameter)) + '=' + std::to_string(value);
    }
    text += '\n';
  }
  return text;
}

inline testing::AssertionResult says(const LoadedRules& loaded, std::string_view text) {
  if (loaded.messages.find(text) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no \"" << text << "\" in:\n" << loaded.messages;
}

inline testing::AssertionResult is_refused(const LoadedRules& loaded, std::string_view message) {
  if (!loaded.has_errors || !loaded.rules.empty()) {
    return testing::AssertionFailure() << "not refused:\n" << loaded.messages << brief(loaded.rules);
  }
  return says(loaded, message);
}

inline testing::AssertionResult is_accepted(const LoadedRules& loaded, std::string_view warning) {
  if (loaded.has_errors) return testing::AssertionFailure() << "refused:\n" << loaded.messages;
  return says(loaded, warning);
}

inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

}  // namespace tutti::test
