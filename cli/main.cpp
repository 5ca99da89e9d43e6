#include <CLI/CLI.hpp>

#include <print>

#include "cli/commands.hpp"
#include "cli/launch.hpp"

int main(int argc, char** argv) try {
  using tutti::cli::ExitCode;
  CLI::App app("Tutti: faster collectives for Open MPI, steered by one rule file.", "tutti");
  app.set_version_flag("--version", "tutti " PACKAGE_VERSION);
  app.require_subcommand(1);
  ExitCode code = ExitCode::fine;
  // All that follows the program's name is the program's, so the parser must not see it.
  if (argc > 2 && std::string_view(argv[1]) == "run") {
    int first = 2;
    const auto skips = [&](std::string_view word) {
      return first < argc && argv[first] == word && ++first != 0;
    };
    const bool on_stock = skips("--stock");
    skips("--");
    if (first < argc && argv[first][0] != '-') tutti::cli::run_program({argv + first, argv + argc}, on_stock);
  }
  CLI::App& run = *app.add_subcommand(
      "run", "Run an unmodified MPI program with Tutti: mpirun ... tutti run PROGRAM ARGUMENTS...");
  run.add_flag("--stock")->description("Hand every call to Open MPI's own components, to take their profile");
  run.add_option("program", "The program and its arguments")->required()->expected(1, -1);
  tutti::cli::add_inspect_commands(app, code);
  tutti::cli::add_rule_commands(app, code);
  tutti::cli::add_measure_commands(app, code);
  tutti::cli::add_report_command(app);
  tutti::cli::add_doctor_command(app, code);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    code = app.exit(error) == 0 ? ExitCode::fine : ExitCode::usage;
  }
  return static_cast<int>(code);
} catch (const std::exception& error) {
  std::print(stderr, "tutti: {}\n", error.what());
  return static_cast<int>(tutti::cli::ExitCode::failure);
}
