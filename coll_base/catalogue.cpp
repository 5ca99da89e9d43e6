#include "coll_base/catalogue.hpp"

#include <algorithm>
#include <bit>
#include <format>

namespace tutti {

const ParameterSpec* Algorithm::find(Parameter parameter) const {
  const auto found =
      std::find_if(parameters.begin(), parameters.end(),
                   [parameter](const ParameterSpec& spec) { return spec.parameter == parameter; });
  return found == parameters.end() ? nullptr : &*found;
}

Parameters Algorithm::presets() const {
  Parameters values;
  for (const ParameterSpec& spec : parameters) values[spec.parameter] = spec.preset;
  return values;
}

const Algorithm* find_algorithm(Collective collective, Level level, std::string_view name) {
  for (const Algorithm& algorithm : algorithms_of(collective)) {
    const auto& aliases = algorithm.aliases;
    if (algorithm.levels.contains(level) &&
        (algorithm.name == name || std::find(aliases.begin(), aliases.end(), name) != aliases.end())) {
      return &algorithm;
    }
  }
  return nullptr;
}

static bool can_be_reproducible(const Algorithm& algorithm, const Shape& shape) {
  if (!algorithm.has_stages)
    return algorithm.has_fixed_order || algorithm.is_auto || algorithm.levels.contains(Level::intra);
  // Each node must hold one whole branch of the tree.
  return !is_prefix(algorithm.collective) && shape.consecutive && shape.ranks == shape.nodes * shape.ppn &&
         std::has_single_bit(static_cast<unsigned>(shape.ppn));
}

std::optional<Need> unmet_need(const Algorithm& algorithm, const Shape& shape, bool commutative,
                               bool is_reproducible) {
  const std::initializer_list<std::pair<Need, bool>> offers{
      {Need::two_ranks, shape.ranks == 2},
      {Need::one_node, shape.nodes == 1},
      {Need::several_nodes, shape.nodes > 1},
      {Need::commutative, commutative},
      {Need::consecutive, shape.consecutive},
      {Need::commutative_or_consecutive, commutative || shape.consecutive}};
  for (const auto& [need, offered] : offers) {
    if (algorithm.needs.contains(need) && !offered) return need;
  }
  if (is_reproducible && is_reduction(algorithm.collective) && !can_be_reproducible(algorithm, shape))
    return Need::fixed_order;
  return std::nullopt;
}

std::string_view describe(Need need) {
  constexpr std::array<std::string_view, 7> descriptions{
      "a commutative operation",
      "exactly 2 ranks",
      "all ranks on one node",
      "more than one node",
      "consecutive ranks on each node",
      "a commutative operation or consecutive ranks on each node",
      "coll_tutti_reproducible=0, as it cannot keep the fixed order here"};
  return descriptions[index_of(need)];
}

std::string spell_size(Bytes size) {
  for (const auto& [shift, suffix] : {std::pair{30, 'G'}, {20, 'M'}, {10, 'K'}}) {
    if (size != 0 && size % (Bytes{1} << shift) == 0) return std::format("{}{}", size >> shift, suffix);
  }
  return std::to_string(size);
}

std::string spell(const Algorithm& algorithm, const Parameters& parameters) {
  std::string text(algorithm.name);
  for (const ParameterSpec& spec : algorithm.parameters) {
    const std::uint64_t value = parameters[spec.parameter];
    // These are rarely set, and only clutter a trace at their presets.
    constexpr EnumSet rare{Parameter::window,  Parameter::single_copy, Parameter::announce,
                           Parameter::stretch, Parameter::eager,       Parameter::ordered};
    if (rare.contains(spec.parameter) && value == spec.preset) continue;
    text += std::format(" {}={}", name_of(spec.parameter),
                        is_size(spec.parameter) ? spell_size(value) : std::to_string(value));
  }
  return text;
}

}  // namespace tutti
