#include "cli/launch.hpp"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <format>
#include <system_error>

#include "host/search_path.h"

namespace tutti::cli {
namespace {

namespace fs = std::filesystem;

fs::path component_folder() {
  const fs::path own_folder = fs::read_symlink("/proc/self/exe").parent_path();
  // A build tree, an installation that may have been moved, and the installation as configured.
  for (const fs::path& folder :
       {own_folder / ".libs", own_folder / fs::path(TUTTI_COMPONENT_DIR).lexically_relative(TUTTI_BIN_DIR),
        fs::path(TUTTI_COMPONENT_DIR)}) {
    if (fs::exists(folder / "mca_coll_tutti.so")) return fs::canonical(folder);
  }
  throw std::runtime_error(
      std::format("mca_coll_tutti.so is not in {}; run make install", TUTTI_COMPONENT_DIR));
}

}  // namespace

void expose_component() {
  const fs::path folder = component_folder();
  // The setting replaces Open MPI's own path, which may come from a parameter file, so that must be kept.
  char* const found = tutti_host_search_path();
  if (found == nullptr) throw std::runtime_error("Open MPI does not tell where its components are");
  const std::string path = found;
  std::free(found);
  if ((':' + path + ':').find(':' + folder.string() + ':') != std::string::npos) return;
  unsetenv("OMPI_MCA_mca_component_path");
  setenv("OMPI_MCA_mca_base_component_path", (folder.string() + ':' + path).c_str(), 1);
}

void run_program(const std::vector<std::string>& command, bool on_stock) {
  expose_component();
  if (on_stock) setenv("OMPI_MCA_coll_tutti_rules", "* -> stock", 1);
  setenv(started_by_tutti_run, "1", 1);
  std::vector<std::string> words = command;
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  throw std::system_error(errno, std::generic_category(), "cannot run " + command[0]);
}

}  // namespace tutti::cli
