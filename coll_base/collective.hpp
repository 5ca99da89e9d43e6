// The vocabulary shared by rules, plans and the engine.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <string_view>

namespace tutti {

using Bytes = std::uint64_t;
inline constexpr std::uint64_t unbounded = std::numeric_limits<std::uint64_t>::max();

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
  scatterv,
  neighbor_allgather,
  neighbor_allgatherv,
  neighbor_alltoall,
  neighbor_alltoallv,
  neighbor_alltoallw
};
enum class Mode : std::uint8_t { blocking, nonblocking, persistent };
/// The user's call, or the on-node or between-node stage of `han`.
enum class Level : std::uint8_t { whole, intra, inter };

inline constexpr std::array<std::string_view, 22> collective_names{"allgather",
                                                                   "allgatherv",
                                                                   "allreduce",
                                                                   "alltoall",
                                                                   "alltoallv",
                                                                   "alltoallw",
                                                                   "barrier",
                                                                   "bcast",
                                                                   "exscan",
                                                                   "gather",
                                                                   "gatherv",
                                                                   "reduce",
                                                                   "reduce_scatter",
                                                                   "reduce_scatter_block",
                                                                   "scan",
                                                                   "scatter",
                                                                   "scatterv",
                                                                   "neighbor_allgather",
                                                                   "neighbor_allgatherv",
                                                                   "neighbor_alltoall",
                                                                   "neighbor_alltoallv",
                                                                   "neighbor_alltoallw"};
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
/// Those in which all ranks take part: all but the neighbourhood collectives.
inline constexpr auto global_collectives =
    first_values<Collective, index_of(Collective::neighbor_allgather)>();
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

constexpr bool is_prefix(Collective collective) {
  return collective == Collective::scan || collective == Collective::exscan;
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

/// Blocks go along the edges of the communicator's topology.
constexpr bool is_neighbourhood(Collective collective) {
  return collective >= Collective::neighbor_allgather;
}

/// Of a neighbourhood collective: all edges carry the same block.
constexpr bool sends_one_block(Collective collective) {
  return collective == Collective::neighbor_allgather || collective == Collective::neighbor_allgatherv;
}

/// Blocks may differ in size.
constexpr bool is_irregular(Collective collective) {
  using enum Collective;
  return EnumSet{allgatherv, alltoallv,           alltoallw,          gatherv,           reduce_scatter,
                 scatterv,   neighbor_allgatherv, neighbor_alltoallv, neighbor_alltoallw}
      .contains(collective);
}

constexpr bool is_alltoall(Collective collective) {
  using enum Collective;
  return EnumSet{alltoall, alltoallv, alltoallw}.contains(collective);
}

/// A rank has another block for each rank that it sends to, and gets another from each.
constexpr bool is_personalised(Collective collective) {
  return is_alltoall(collective) || (is_neighbourhood(collective) && !sends_one_block(collective));
}

/// All ranks know the size of the call, so rules may depend on it.
constexpr bool has_common_size(Collective collective) {
  using enum Collective;
  return !EnumSet{alltoallv, alltoallw, gatherv, scatterv}.contains(collective) &&
         !is_neighbourhood(collective);
}

}  // namespace tutti
