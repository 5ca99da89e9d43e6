// Loads one rule file of any format.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "coll_base/rules/sources.hpp"

namespace tutti {

enum class Format : std::uint8_t {
  native,
  classic,  ///< with or without the header of version 2
  nodes,
  nodes_with_requests,
  json,
  han
};

constexpr std::string_view name_of(Format format) {
  constexpr std::array<std::string_view, 6> names{"native",         "classic", "nodes",
                                                  "nodes-requests", "json",    "han"};
  return names[index_of(format)];
}

struct ReadOptions {
  /// Told by the content if not given. Native and JSON files are known for what they are in any case.
  std::optional<Format> format{};
  /// A stock format has libnbc's ids and sizes, and is for nonblocking and persistent calls.
  bool libnbc = false;
  /// For the few values that stock's file rules take from its settings. May be null.
  SettingLookup lookup{};
};

/// The values of `--format`.
const std::map<std::string, ReadOptions>& named_formats();

/// Calls for which a stock file asks for the defaults. None of the file's own rules matches them.
struct LeftToDefaults {
  Collective collective{};
  Level level = Level::whole;
  EnumSet<Mode> modes;
  std::shared_ptr<const Conditions> conditions;
};

struct RuleFile : LoadedRules {
  std::optional<Format> format;  ///< nothing if the file cannot be read
  std::vector<LeftToDefaults> left_to_defaults;
  /// Even a stock component that knows the format would act on another meaning.
  bool stock_misreads = false;
};

/// A file with one error that concerns all of it.
RuleFile refused_file(std::string_view name, std::string_view reason);

/// A missing or unreadable file is reported in `messages` like any other error.
RuleFile load_rule_file(const std::string& path, const ReadOptions& options = {});

RuleFile load_rule_text(std::string text, std::string_view name, const ReadOptions& options = {});

}  // namespace tutti
