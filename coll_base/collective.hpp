// The vocabulary shared by rules, plans and the engine.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace tutti {

using Bytes = std::uint64_t;

/// Numbered as in Open MPI's rule files.
enum class Collective : std::uint8_t {
  allgather,
  allgatherv,
  allreduce,
  alltoall,
  alltoallv,
  alltoallw,
  barrier,
  bcast,
  exscan,
  gather,
  gatherv,
  reduce,
  reduce_scatter,
  reduce_scatter_block,
  scan,
  scatter,
  scatterv
};
enum class Mode : std::uint8_t { blocking, nonblocking, persistent };
/// The user's call, or the on-node or between-node stage of `han`.
enum class Level : std::uint8_t { whole, intra, inter };

inline constexpr std::array<std::string_view, 17> collective_names{
    "allgather", "allgatherv", "allreduce", "alltoall", "alltoallv", "alltoallw",      "barrier",
    "bcast",     "exscan",     "gather",    "gatherv",  "reduce",    "reduce_scatter", "reduce_scatter_block",
    "scan",      "scatter",    "scatterv"};
inline constexpr std::array<std::string_view, 3> mode_names{"blocking", "nonblocking", "persistent"};
inline constexpr std::array<std::string_view, 3> level_names{"whole", "intra", "inter"};

template <class Enum>
constexpr std::size_t index_of(Enum value) {
  return static_cast<std::size_t>(value);
}

template <class Enum, std::size_t Count>
constexpr std::array<Enum, Count> first_values() {
  std::array<Enum, Count> values{};
  for (std::size_t i = 0; i < Count; ++i) values[i] = static_cast<Enum>(i);
  return values;
}

inline constexpr auto all_collectives = first_values<Collective, collective_names.size()>();
inline constexpr auto all_modes = first_values<Mode, mode_names.size()>();
inline constexpr auto all_levels = first_values<Level, level_names.size()>();

constexpr std::string_view name_of(Collective collective) { return collective_names[index_of(collective)]; }
constexpr std::string_view name_of(Mode mode) { return mode_names[index_of(mode)]; }
constexpr std::string_view name_of(Level level) { return level_names[index_of(level)]; }

template <class Enum>
class EnumSet {
 public:
  constexpr EnumSet() = default;
  constexpr EnumSet(std::initializer_list<Enum> values) {
    for (const Enum value : values) insert(value);
  }
  constexpr void insert(Enum value) { bits_ |= 1U << index_of(value); }
  constexpr bool contains(Enum value) const { return (bits_ >> index_of(value) & 1U) != 0; }
  constexpr bool includes(EnumSet others) const { return (others.bits_ & ~bits_) == 0; }
  constexpr bool empty() const { return bits_ == 0; }
  constexpr bool operator==(const EnumSet&) const = default;

 private:
  std::uint32_t bits_ = 0;
};

inline constexpr EnumSet<Mode> every_mode{Mode::blocking, Mode::nonblocking, Mode::persistent};

constexpr bool is_reduction(Collective collective) {
  using enum Collective;
  return EnumSet{allreduce, exscan, reduce, reduce_scatter, reduce_scatter_block, scan}.contains(collective);
}

constexpr bool is_rooted(Collective collective) {
  using enum Collective;
  return EnumSet{bcast, gather, gatherv, reduce, scatter, scatterv}.contains(collective);
}

/// Every rank holds one vector of the same length, as opposed to a block per rank.
constexpr bool is_vector(Collective collective) {
  using enum Collective;
  return EnumSet{allreduce, bcast, exscan, reduce, scan}.contains(collective);
}

/// Blocks may differ in size.
constexpr bool is_irregular(Collective collective) {
  using enum Collective;
  return EnumSet{allgatherv, alltoallv, alltoallw, gatherv, reduce_scatter, scatterv}.contains(collective);
}

constexpr bool is_alltoall(Collective collective) {
  using enum Collective;
  return EnumSet{alltoall, alltoallv, alltoallw}.contains(collective);
}

/// All ranks know the size of the call, so rules may depend on it.
constexpr bool has_common_size(Collective collective) {
  using enum Collective;
  return !EnumSet{alltoallv, alltoallw, gatherv, scatterv}.contains(collective);
}

}  // namespace tutti
