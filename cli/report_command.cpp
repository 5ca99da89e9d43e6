#include <CLI/CLI.hpp>
#include <memory>
#include <print>

#include "cli/commands.hpp"
#include "cli/report/report.hpp"

namespace tutti::cli {

void add_report_command(CLI::App& app) {
  const auto options = std::make_shared<report::Options>();
  CLI::App& command = *app.add_subcommand(
      "report", "Show a job's profile, or the measurements of `tutti tune`, as tables and plots");
  command.add_option("FILE", options->files, "A profile or the parts of one, or measurement files")
      ->required();
  command.add_flag("--compare", options->compares, "Set two profiles side by side: --compare A B");
  command.add_option("--html", options->html_file, "Also write one self-contained page with plots");
  command.add_option("--top", options->most_rows, "The most rows of each table in the terminal")
      ->check(CLI::Range(1, std::numeric_limits<int>::max()).description(""))
      ->capture_default_str();
  command.callback([options] {
    if (options->compares && options->files.size() != 2)
      throw CLI::ValidationError("--compare", "needs two profiles");
    std::print("{}", report::make_report(*options));
  });
}

}  // namespace tutti::cli
