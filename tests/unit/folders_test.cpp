// The folders form rows, and a file includes only from its own folder and from the rows below it.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <set>

#include "tests/support/job.hpp"

namespace tutti::test {
namespace {

TEST(Folders, IncludeOnlyFromRowsBelow) {
  const std::map<std::string, int> rows{
      {"host", 0},   {"coll_base", 1},  {"algorithms", 2},  {"coll_han", 3},  {"engine", 4}, {"observe", 5},
      {"verify", 5}, {"coll_tuned", 6}, {"coll_libnbc", 6}, {"component", 7}, {"cli", 8}};
  const std::set<std::filesystem::path> extensions{".c", ".h", ".cpp", ".hpp"};
  constexpr std::string_view directive = "#include \"";
  for (const auto& [folder, row] : rows) {
    SCOPED_TRACE(folder);
    const std::filesystem::path root = source_file(folder);
    std::error_code missing;
    for (const auto& file : std::filesystem::recursive_directory_iterator(root, missing)) {
      if (!extensions.contains(file.path().extension())) continue;
      std::ifstream text(file.path());
      for (std::string line; std::getline(text, line);) {
        if (!line.starts_with(directive)) continue;
        const std::string from = line.substr(directive.size(), line.find('/') - directive.size());
        // Open MPI's headers and generated files belong to no row.
        const bool is_above =
            rows.contains(from) ? rows.at(from) >= row : from == ".." || from == "tests" || from == "bench";
        EXPECT_TRUE(from == folder || !is_above) << file.path().string() << ": " << line;
      }
    }
    EXPECT_FALSE(missing) << missing.message();
  }
}

}  // namespace
}  // namespace tutti::test
