// A fixture for tests that run on two ranks, on four, and on two hosts with two each.
#pragma once

#include <format>

#include "tests/support/job.hpp"

namespace tutti::test {

class OnSmallLayouts : public testing::TestWithParam<Placement> {
 public:
  static auto layouts() { return testing::Values(one_host(2), one_host(4), blocks(2, 2)); }
  static std::string name(const testing::TestParamInfo<Placement>& tested) {
    return std::format("{}Ranks{}", tested.param.size(), tested.param[0] == 0 ? "" : "OnTwoHosts");
  }

 protected:
  void SetUp() override {
    if (GetParam()[0] != 0 && !has_test_hosts()) GTEST_SKIP() << needs_test_hosts;
  }
};

}  // namespace tutti::test
