// What test data is made of, and how it is reduced, written without MPI's help.
#pragma once

#include <mpi.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace tutti::test {

/// One value, packed. Calls are sized in units.
using Unit = std::array<std::byte, 32>;

struct Run {
  std::ptrdiff_t offset;
  std::size_t size;
};

/// Where a unit's bytes lie in memory, and how far it is to the next unit.
struct Footprint {
  std::vector<Run> runs;
  std::ptrdiff_t stride;
};

enum class Operation : std::uint8_t {
  max,
  min,
  sum,
  prod,
  land,
  lor,
  lxor,
  band,
  bor,
  bxor,
  maxloc,
  minloc,
  user_sum,
  matrix_product  ///< not commutative
};

struct Content {
  std::string name;
  Operation operation;
  MPI_Datatype type;
  int per_unit;  ///< elements of `type`
  Footprint footprint;
  Unit (*make)(std::uint64_t random);
  Unit (*combine)(Operation, const Unit& left, const Unit& right);
  bool (*equal)(const Unit&, const Unit&);

  bool has_user_operation() const { return operation >= Operation::user_sum; }
};

/// Three 32-bit words with `sum`, `user_sum` or `matrix_product`. Only these take derived datatypes.
const Content& triples(Operation operation = Operation::sum);

/// 32 of MPI_BYTE with MPI_BXOR: huge counts that are quick to check.
const Content& byte_runs();

/// Each predefined operation on each type that MPI allows for it.
const std::vector<Content>& predefined_contents();
/// By a name such as "MPI_SUM/MPI_UINT8_T".
const Content& predefined(const std::string& name);

MPI_Op predefined_handle(Operation operation);

/// Scrambles a number (SplitMix64's output function).
constexpr std::uint64_t mix(std::uint64_t value) {
  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27) * 0x94d049bb133111eb;
  return value ^ value >> 31;
}

template <class... Rest>
constexpr std::uint64_t mix(std::uint64_t first, Rest... rest) {
  return mix(mix(rest...) + 0x9e3779b97f4a7c15 * (first + 1));
}

}  // namespace tutti::test
