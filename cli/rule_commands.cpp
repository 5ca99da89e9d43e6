// `tutti check` and `tutti convert`.

#include <CLI/CLI.hpp>
#include <cstdio>
#include <memory>
#include <print>
#include <system_error>

#include "cli/commands.hpp"
#include "coll_base/rules/to_stock.hpp"
#include "coll_base/rules/words.hpp"
#include "coll_base/rules/writer.hpp"

namespace tutti::cli {
namespace {

struct Arguments {
  std::vector<std::string> files;
  std::string file;
  std::string format;
  bool strict = false;
  std::string to = "native";
  StockTarget target;
};

RuleFile load(const std::string& path, const Arguments& arguments) {
  RuleFile file =
      load_rule_file(path, arguments.format.empty() ? ReadOptions{} : named_formats().at(arguments.format));
  std::print(stderr, "{}", file.messages);
  return file;
}

ExitCode check(const Arguments& arguments) {
  ExitCode code = ExitCode::fine;
  for (const std::string& path : arguments.files) {
    const RuleFile file = load(path, arguments);
    if (file.has_errors || (arguments.strict && !file.messages.empty())) code = ExitCode::failure;
    if (!file.has_errors) {
      std::print("{}: {} format, {}\n", printable(path), name_of(*file.format),
                 count_of(file.rules.size(), "rule"));
    }
    // Keeps each summary beside its messages when both streams go to one pipe.
    static_cast<void>(std::fflush(stdout));
  }
  return code;
}

ExitCode convert(Arguments arguments) {
  const RuleFile file = load(arguments.file, arguments);
  if (file.has_errors) return ExitCode::failure;
  arguments.target.format = *named_formats().at(arguments.to).format;
  const StockText result = arguments.target.format == Format::native
                               ? StockText{write_native(file.rules), {}}
                               : write_stock(file.rules, arguments.target);
  for (const std::string& loss : result.losses) std::print(stderr, "{}\n", printable(loss));
  if (arguments.strict && !result.losses.empty()) return ExitCode::failure;
  std::print("{}", result.text);
  if (std::fflush(stdout) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot write the rules");
  return ExitCode::fine;
}

void add_format_option(CLI::App& command, Arguments& arguments) {
  command.add_option("--format", arguments.format, "The format to read, where the content does not tell it")
      ->transform(CLI::IsMember(named_formats(), CLI::ignore_case));
}

}  // namespace

void add_rule_commands(CLI::App& app, ExitCode& code) {
  const auto arguments = std::make_shared<Arguments>();

  CLI::App& checker =
      *app.add_subcommand("check", "Report the errors in rule files, and rules that can never fire");
  checker.add_option("FILE", arguments->files, "Rule files of any format")->required();
  add_format_option(checker, *arguments);
  checker.add_flag("--strict", arguments->strict, "Fail on warnings too");
  checker.callback([arguments, &code] { code = check(*arguments); });

  CLI::App& converter = *app.add_subcommand("convert", "Write a rule file in another format, to stdout");
  converter.add_option("FILE", arguments->file, "A rule file of any format")->required();
  converter.add_option("--to", arguments->to, "The format to write")
      ->transform(CLI::IsMember({"native", "classic", "json"}, CLI::ignore_case))
      ->capture_default_str();
  add_format_option(converter, *arguments);
  converter
      .add_option("--ppn", arguments->target.ppn, "Ranks per node, for rules that depend on nodes or ppn")
      ->check(CLI::Range(1, 1 << 20));
  converter
      .add_option("--exact-ranks", arguments->target.exact_ranks,
                  "Where stock measures sizes differently, write a block for each number of ranks up to this")
      ->check(CLI::Range(2, 1 << 20))
      ->capture_default_str();
  converter.add_flag("--strict", arguments->strict, "Fail if the target cannot express everything");
  converter.callback([arguments, &code] { code = convert(*arguments); });
}

}  // namespace tutti::cli
