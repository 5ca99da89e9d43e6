// What stock's ids, names and numeric fields mean in Tutti's catalogue.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "coll_base/rules/reading.hpp"

namespace tutti {

enum class Component : std::uint8_t { tuned, libnbc };

constexpr std::string_view name_of(Component component) {
  return component == Component::tuned ? "tuned" : "libnbc";
}
constexpr Component component_of(const ReadOptions& options) {
  return options.libnbc ? Component::libnbc : Component::tuned;
}
constexpr EnumSet<Mode> modes_of(Component component) {
  return component == Component::tuned ? EnumSet{Mode::blocking}
                                       : EnumSet{Mode::nonblocking, Mode::persistent};
}
inline const StockName& stock_name(const Algorithm& algorithm, Component component) {
  return component == Component::tuned ? algorithm.tuned : algorithm.libnbc;
}

/// The component has a choice of algorithms for the collective.
bool serves(Component component, Collective collective);

/// The tuned component of Open MPI 4.1 lacks its id.
bool is_newer_than_4_1(const Algorithm& algorithm);

/// For the others, stock's message size is always 0.
constexpr bool has_message_size(Collective collective) {
  return has_common_size(collective) && collective != Collective::barrier;
}

/// The key that stands for a file's "message size".
Values Conditions::* size_key_of(Component component, Collective collective);

/// A number in a stock file or setting. Reports an error and gives 0 if the text is none.
std::uint64_t read_stock_number(Span text, Reading& reading);
/// The same without messages.
std::optional<std::uint64_t> parse_stock_number(std::string_view text);

/// By id or name. Nothing for the neighbourhood collectives, after a warning, or after an error.
std::optional<Collective> read_stock_collective(Span text, Reading& reading);

struct StockAlgorithm {
  enum class Kind : std::uint8_t { known, defaults, unknown_id, unknown_name };
  Kind kind;
  const Algorithm* algorithm = nullptr;
};

/// By the component's id or name, or else by Tutti's name.
StockAlgorithm find_stock_algorithm(Component component, Collective collective, std::string_view text);

/// The numbers that follow an algorithm in a stock file.
enum class Field : std::uint8_t { fanout, segment, requests };
inline constexpr auto all_fields = first_values<Field, 3>();

/// A field that is not given leaves the preset.
using Fields = std::array<std::optional<std::uint64_t>, all_fields.size()>;

/// The parameter that a field sets, if both stock's algorithm and Tutti's make use of it.
const ParameterSpec* parameter_for(Field field, const Algorithm& algorithm, Component component);

/// The setting that stock reads in place of a field of the file, such as "bcast_algorithm_knomial_radix".
std::string_view setting_in_place_of(Field field, const Algorithm& algorithm, Component component);

/// A rule without conditions. Values out of range are cut down as stock does, or else leave the preset.
Rule make_stock_rule(const Algorithm& algorithm, Component component, const Fields& fields);

}  // namespace tutti
