// Settings that keep calls from Tutti, or that Tutti does not follow. Each function returns a message, or
// nothing.
#pragma once

#include <string>

namespace tutti::component {

/// MPI_COMM_WORLD must have its components, and Tutti must be among them.
std::string describe_rivals(int own_priority);

std::string describe_han_settings(int own_priority);

}  // namespace tutti::component
