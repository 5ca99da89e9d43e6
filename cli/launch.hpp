// Makes Open MPI find the component, wherever it was installed or built.
#pragma once

#include <string>
#include <vector>

namespace tutti::cli {

/// Adds the component's folder to this process's search path. Call it before MPI_Init.
void expose_component();

/// Replaces this process with the program, with the component exposed. Returns only by throwing.
[[noreturn]] void run_program(const std::vector<std::string>& command, bool on_stock);

}  // namespace tutti::cli
