#pragma once

namespace tutti {

/// As a member, it makes a structure be copied field by field.
///
/// Otherwise the compiler copies 16 bytes at a time. A load that spans two recent stores must wait until
/// they, and all stores before them, have reached the cache. After a send, one of those is to a line that
/// another core holds, and each such copy would cost as much as the rest of a small call.
struct Fieldwise {
  constexpr Fieldwise() = default;
  constexpr Fieldwise(const Fieldwise& /*other*/) noexcept {}
  constexpr Fieldwise& operator=(const Fieldwise& /*other*/) noexcept {
    return *this;
  }  // NOLINT(bugprone-unhandled-self-assignment)
  constexpr bool operator==(const Fieldwise&) const = default;
};

}  // namespace tutti
