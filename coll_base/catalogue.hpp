// Every algorithm, declared once. The parser, the selector, the tuner, the reference page and the test matrix
// all grow from these entries.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "coll_base/collective.hpp"
#include "coll_base/layout.hpp"
#include "coll_base/parameters.hpp"

namespace tutti {

class Plan;
struct Task;

struct ParameterSpec {
  Parameter parameter;
  std::uint64_t preset;
  std::uint64_t least;
  std::uint64_t most;
  std::string_view meaning;
};

/// What a call must offer, or else the rule is passed over.
enum class Need : std::uint8_t {
  commutative,
  two_ranks,
  one_node,
  several_nodes,
  consecutive,  ///< each node holds a run of consecutive ranks
  commutative_or_consecutive,
  fixed_order,  ///< the job, not the algorithm, asks for this one
};

/// How `segment` turns into the bytes that one segment takes from the vector, or from each block.
enum class SegmentScope : std::uint8_t {
  as_given,
  times_two,    ///< it sizes one half of the vector
  times_ranks,  ///< it sizes one rank's share of the vector
  over_ranks,   ///< it is shared by all blocks
  over_node,    ///< it is shared by the blocks of one node
  left_to_algorithm,
};

/// An algorithm's id and name in a stock component. Id 0 means that the component lacks it.
struct StockName {
  int id = 0;
  std::string_view name{};
};

struct Algorithm {
  std::string_view name;
  /// Null for `stock` and `auto`, and for the on-node stages, which `han` writes.
  void (*write)(Plan&, const Task&) = nullptr;
  std::string_view summary{};
  /// p ranks, N nodes, radix k, n bytes in the vector, b in a block, m segments.
  std::string_view cost{};
  std::vector<ParameterSpec> parameters{};
  EnumSet<Need> needs{};
  StockName tuned{};
  StockName libnbc{};
  std::vector<std::string_view> aliases{};
  SegmentScope scope = SegmentScope::as_given;
  EnumSet<Level> levels{Level::whole, Level::inter};
  /// Its parameters, and not the engine, say how messages travel within a node.
  bool is_for_shared_memory = false;
  /// Whether no rank forwards or reduces what it receives. The transport can then cut long blocks by itself,
  /// and only their senders need to know how long they are. Null is never.
  bool (*is_direct)(const Parameters&, int ranks) = nullptr;
  /// Of an on-node stage without that parameter. 0 is as many as there are ranks.
  int fixed_radix = 0;
  /// It runs the algorithms of the rules for level=intra and level=inter.
  bool has_stages = false;
  /// `write` is called so many times, each after the messages of the phase before have arrived. An algorithm
  /// has several if its steps depend on what arrives.
  int phases = 1;
  /// It combines operands along the fixed tree of algorithms/ordered.cpp, or for a prefix from left to right.
  /// One with the parameter `ordered` does so only if asked.
  bool has_fixed_order = false;
  /// It stands for one of the others, which the job picks by measurement.
  bool is_auto = false;
  Collective collective{};

  bool is_stock() const { return write == nullptr && levels.contains(Level::whole) && !is_auto; }
  bool has_plans() const { return !is_stock() && !is_auto; }
  const ParameterSpec* find(Parameter parameter) const;
  Parameters presets() const;
};

/// All entries of a collective, of every level. Their addresses never change. The entries stand beside their
/// code, so coll_han/catalogue.cpp, which sees them all, defines this.
std::span<const Algorithm> algorithms_of(Collective collective);

/// By name or alias, in lower case with underscores.
const Algorithm* find_algorithm(Collective collective, Level level, std::string_view name);

/// The first need that a call does not meet.
std::optional<Need> unmet_need(const Algorithm& algorithm, const Shape& shape, bool commutative,
                               bool is_reproducible = false);

/// Completes "needs ...".
std::string_view describe(Need need);

/// A size as a rule would spell it: "4K", "1500".
std::string spell_size(Bytes size);

/// The name and the parameters, as a rule would spell them: "ring segment=128K".
std::string spell(const Algorithm& algorithm, const Parameters& parameters);

}  // namespace tutti
