// `tutti report`.
#pragma once

#include <string>
#include <vector>

namespace tutti::report {

struct Options {
  /// The parts of one job's profile, or measurement files of `tutti tune`.
  std::vector<std::string> files;
  std::string html_file{};
  std::size_t most_rows = 10;
  bool compares = false;  ///< the files are two profiles
};

/// Writes the page, if one is wanted, and returns the text for the terminal. Throws std::runtime_error.
std::string make_report(const Options& options);

}  // namespace tutti::report
