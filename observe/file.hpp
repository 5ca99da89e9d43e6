// The profile's JSON format. Every release reads the versions of all earlier ones.
#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include "observe/profile.hpp"

namespace tutti::profile {

inline constexpr std::string_view format_name = "tutti-profile";
inline constexpr std::uint64_t format_version = 2;

std::string to_json(const Profile& profile);

/// The file is JSON of some other kind.
struct OtherFormat : std::runtime_error {
  OtherFormat(const std::string& message, std::string name)
      : runtime_error(message), format(std::move(name)) {}
  std::string format;  ///< its "format" member, if it has one
};

// These throw std::runtime_error, with a message for the user.
Profile from_json(std::string_view text);
Profile load(const std::string& path);
/// Merges the parts that the ranks of one job wrote. A path also stands for its parts PATH.RANK, if they are
/// newer.
Profile load_all(std::span<const std::string> paths);

}  // namespace tutti::profile
