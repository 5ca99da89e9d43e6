#include "coll_base/rules/files.hpp"

#include <array>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "coll_base/rules/reading.hpp"
#include "coll_base/rules/words.hpp"

namespace tutti {
namespace {

RuleFile refuse(std::string_view name, std::string_view reason) {
  RuleFile file;
  file.messages = fmt::format("{}: error: {}\n", printable(name), reason);
  file.has_errors = true;
  return file;
}

RuleFile load(std::string text, std::string_view name, bool numbered, const ReadOptions& options) {
  if (text.size() > limits::file_bytes) {
    return refuse(name, fmt::format("larger than the limit of {} MiB", limits::file_bytes >> 20));
  }
  if (text.find('\0') != std::string::npos) return refuse(name, "not plain text; save it as UTF-8");

  const SourceText source(std::move(text), name, numbered);
  Reading reading(source);
  RuleFile file;
  file.format = options.format.value_or(Format::native);
  try {
    read_native(reading);
  } catch (const StopReading&) {
  }
  file.messages = reading.render();
  file.has_errors = reading.has_errors();
  if (!file.has_errors) file.rules = std::move(reading.rules);
  return file;
}

}  // namespace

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
    return refuse(path, "cannot read the file: " + std::generic_category().message(errno));
  }
  return load_rule_text(std::move(text), path, options);
}

}  // namespace tutti
