#pragma once

#include <cstdlib>
#include <memory>

namespace tutti::component {

struct FreeText {
  void operator()(char* text) const { std::free(text); }
};

/// Text that a function in host/ allocated.
using HostText = std::unique_ptr<char, FreeText>;

}  // namespace tutti::component
