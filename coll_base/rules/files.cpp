#include "coll_base/rules/files.hpp"

#include <array>
#include <cerrno>
#include <cstdio>
#include <format>
#include <system_error>
#include <utility>

#include "coll_base/rules/reading.hpp"
#include "coll_base/rules/words.hpp"

namespace tutti {
namespace {

/// Native, JSON, or classic for any of the counted formats.
Format family_of(std::string_view text) {
  std::size_t with_arrow = 0;
  std::size_t with_number = 0;
  for (bool is_first = true; !text.empty();) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    line = line.substr(0, std::min(line.find('#'), line.find("//")));
    const std::size_t start = line.find_first_not_of(" \t");
    if (start == std::string_view::npos) continue;
    if ((std::exchange(is_first, false) && line[start] == '{') || line.contains("\"collectives\""))
      return Format::json;
    if (line.find("->") != std::string_view::npos) {
      ++with_arrow;
    } else if (is_digit(line[start]) || normal_name(line.substr(start, 10)) == "rule_file_") {
      ++with_number;
    }
  }
  return with_number > with_arrow ? Format::classic : Format::native;
}

void read(const ReadOptions& options, Reading& reading) {
  const bool is_fixed = options.format == Format::native || options.format == Format::json;
  reading.format = is_fixed ? *options.format : family_of(reading.source().text());
  switch (reading.format) {
    case Format::native: read_native(reading); break;
    case Format::json: read_json(options, reading); break;
    default: read_counted(options, reading);
  }
  lint(reading);
}

RuleFile load(std::string text, std::string_view name, bool numbered, const ReadOptions& options) {
  if (text.size() > limits::file_bytes) {
    return refused_file(name, std::format("larger than the limit of {} MiB", limits::file_bytes >> 20));
  }
  if (text.find('\0') != std::string::npos) return refused_file(name, "not plain text; save it as UTF-8");

  const SourceText source(std::move(text), name, numbered);
  Reading reading(source);
  if (numbered && source.text().find_first_not_of(" \t\n") == std::string_view::npos) {
    reading.warning({}, "the file is empty");
  }
  try {
    read(options, reading);
  } catch (const StopReading&) {
    // The error that stopped it is among the messages.
  }
  RuleFile file{{{}, reading.render(), reading.has_errors()}, reading.format, {}, reading.stock_misreads};
  if (!file.has_errors) {
    file.rules = std::move(reading.rules);
    file.left_to_defaults = std::move(reading.left_to_defaults);
  }
  return file;
}

}  // namespace

RuleFile refused_file(std::string_view name, std::string_view reason) {
  RuleFile file;
  file.messages = std::format("{}: error: {}\n", printable(name), reason);
  file.has_errors = true;
  return file;
}

const std::map<std::string, ReadOptions>& named_formats() {
  static const std::map<std::string, ReadOptions> formats{
      {"native", {Format::native}},
      {"classic", {Format::classic}},
      {"nodes", {Format::nodes}},
      {"nodes-requests", {Format::nodes_with_requests}},
      {"json", {Format::json}},
      {"han", {Format::han}},
      {"libnbc", {std::nullopt, true}},
      {"libnbc-classic", {Format::classic, true}},
      {"libnbc-nodes", {Format::nodes, true}},
      {"libnbc-nodes-requests", {Format::nodes_with_requests, true}}};
  return formats;
}

RuleFile load_rule_text(std::string text, std::string_view name, const ReadOptions& options) {
  return load(std::move(text), name, true, options);
}

LoadedRules load_inline_rules(std::string_view text, std::string_view source_name) {
  RuleFile file = load(std::string(text), source_name, false, {Format::native});
  return {std::move(file.rules), std::move(file.messages), file.has_errors};
}

RuleFile load_rule_file(const std::string& path, const ReadOptions& options) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::fopen(path.c_str(), "rbe"), &std::fclose);
  std::string text;
  std::array<char, 16384> block{};
  // In blocks, because a pipe or a device has no size to check beforehand.
  while (stream && text.size() <= limits::file_bytes) {
    const std::size_t count = std::fread(block.data(), 1, block.size(), stream.get());
    if (count == 0) break;
    text.append(block.data(), count);
  }
  if (!stream || std::ferror(stream.get()) != 0) {
    return refused_file(path, "cannot read the file: " + std::generic_category().message(errno));
  }
  return load_rule_text(std::move(text), path, options);
}

}  // namespace tutti
