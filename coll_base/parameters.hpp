// The numbers that a rule can give to its algorithm.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "coll_base/collective.hpp"

namespace tutti {

enum class Parameter : std::uint8_t {
  segment,
  window,
  radix,
  fanout,
  requests,
  lanes,
  aggregate,
  single_copy,
  announce,
  stretch,
  eager,
  ordered
};

inline constexpr std::array<std::string_view, 12> parameter_names{
    "segment",   "window",      "radix",    "fanout",  "requests", "lanes",
    "aggregate", "single_copy", "announce", "stretch", "eager",    "ordered"};
inline constexpr auto all_parameters = first_values<Parameter, parameter_names.size()>();

constexpr std::string_view name_of(Parameter parameter) { return parameter_names[index_of(parameter)]; }

/// The value is a number of bytes.
constexpr bool is_size(Parameter parameter) {
  return EnumSet{Parameter::segment, Parameter::aggregate, Parameter::single_copy}.contains(parameter);
}

/// The most segments of one call that can be in flight.
inline constexpr int max_window = 4;

/// Those that the algorithm does not take are 0.
class Parameters {
 public:
  std::uint64_t& operator[](Parameter parameter) { return values_[index_of(parameter)]; }
  std::uint64_t operator[](Parameter parameter) const { return values_[index_of(parameter)]; }
  /// For counts, which the catalogue keeps within `int`.
  int count(Parameter parameter) const { return static_cast<int>((*this)[parameter]); }
  auto operator<=>(const Parameters&) const = default;

 private:
  std::array<std::uint64_t, parameter_names.size()> values_{};
};

inline constexpr Parameters no_parameters{};

}  // namespace tutti
