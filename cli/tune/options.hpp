// What `tutti tune` is asked to do.
#pragma once

#include <string>
#include <vector>

#include "cli/bench/options.hpp"
#include "cli/tune/search.hpp"

namespace tutti::tune {

struct Options {
  std::string output{};
  std::string measurements{};  ///< read if it is there, and saved as the run goes
  std::vector<std::string> merged{};
  bool restart = false;

  std::vector<bench::Cell> cells{};
  std::vector<int> nodes{};  ///< empty for powers of two, and all
  std::vector<int> ppn{};
  std::string profile{};
  Bytes memory = bench::default_memory;
  SearchOptions search{};
};

}  // namespace tutti::tune
