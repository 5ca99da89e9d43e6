// Each command adds itself to the parser. Its callback ends with one of these exit codes.
#pragma once

namespace CLI {
class App;
}

namespace tutti::cli {

enum class ExitCode : int { fine = 0, failure = 1, usage = 2 };

}  // namespace tutti::cli
