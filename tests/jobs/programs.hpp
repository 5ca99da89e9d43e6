// The command lines of the programs in tests/mpi.
#pragma once

#include <string>
#include <vector>

#include "tests/support/job.hpp"

namespace tutti::test {

inline std::vector<std::string> suite(const std::string& filter, std::vector<std::string> options = {}) {
  options.insert(options.begin(), {built("mpi_suite"), "--gtest_filter=" + filter});
  return options;
}

inline std::vector<std::string> one_call(const std::string& collective, const std::string& mode = "blocking",
                                         std::uint64_t bytes = 1024) {
  return {built("one_call"), collective, mode, std::to_string(bytes)};
}

inline const std::pair<std::string, std::string> traced{"coll_tutti_trace", "1"};

inline std::pair<std::string, std::string> with_rules(const std::string& rules) {
  return {"coll_tutti_rules", rules};
}

}  // namespace tutti::test
