#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "cli/commands.hpp"

int main(int argc, char** argv) try {
  using tutti::cli::ExitCode;
  CLI::App app("Tutti: faster collectives for Open MPI, steered by one rule file.", "tutti");
  app.set_version_flag("--version", "tutti " PACKAGE_VERSION);
  app.require_subcommand(1);
  ExitCode code = ExitCode::fine;

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    code = app.exit(error) == 0 ? ExitCode::fine : ExitCode::usage;
  }
  return static_cast<int>(code);
} catch (const std::exception& error) {
  fmt::print(stderr, "tutti: {}\n", error.what());
  return static_cast<int>(tutti::cli::ExitCode::failure);
}
