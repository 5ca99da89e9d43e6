// Writes files that are either whole or as they were. Both functions throw std::runtime_error.
#pragma once

#include <string>
#include <string_view>

namespace tutti {

/// Follows a symbolic link, and keeps an existing file's permissions.
void replace_file(const std::string& path, std::string_view content);

/// Finds out before long work whether `replace_file` would be refused. It leaves nothing behind.
void require_writable(const std::string& path);

}  // namespace tutti
