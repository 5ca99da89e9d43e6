// Each command adds itself to the parser. Its callback ends with one of these exit codes.
#pragma once

namespace CLI {
class App;
}

namespace tutti::cli {

enum class ExitCode : int { fine = 0, failure = 1, usage = 2 };

/// explain, list and verify.
void add_inspect_commands(CLI::App& app, ExitCode& code);
void add_rule_commands(CLI::App& app, ExitCode& code);
void add_measure_commands(CLI::App& app, ExitCode& code);
void add_doctor_command(CLI::App& app, ExitCode& code);
void add_report_command(CLI::App& app);

}  // namespace tutti::cli
