// A send or receive buffer, described to MPI with one of many datatypes, and guarded against stray writes.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "tests/mpi/content.hpp"

namespace tutti::test {

/// How a datatype describes a triple. Other contents are always `plain`.
enum class Form : std::uint8_t {
  plain,       ///< predefined elements
  contiguous,  ///< one derived element
  holes,
  negative_bounds,
  permuted,   ///< no gaps, but the words are out of order
  shifted,    ///< no gaps, but the data starts past the address
  backwards,  ///< a negative extent
  bottom,     ///< absolute addresses, for MPI_BOTTOM
  single,     ///< the whole block is one element, also when it is empty; blocks must be equal
};
inline constexpr std::array<std::string_view, 9> form_names{"plain",           "contiguous", "holes",
                                                            "negative_bounds", "permuted",   "shifted",
                                                            "backwards",       "bottom",     "single"};

/// A new operation that works on triples in that form.
MPI_Op create_user_operation(Operation operation, Form form);

/// The reduction, in rank order, of what ranks `first` to `last` send to rank `to`.
struct Block {
  static constexpr int everyone = -1;

  int first;
  int last;
  int to;
  int units;
};

class Buffer {
 public:
  /// `forms` has one entry, or for alltoallw one for each block. `scattered` blocks lie in reverse order,
  /// with gaps.
  Buffer(const Content& content, const std::vector<Block>& blocks, const std::vector<Form>& forms,
         bool scattered);
  ~Buffer() { free_types(); }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  /// What to pass to MPI along with the types of `described_by`.
  void* address(const Buffer& described_by) const;
  const std::vector<int>& counts() const { return counts_; }
  const std::vector<int>& displacements() const { return displacements_; }
  const std::vector<int>& byte_displacements() const { return byte_displacements_; }
  const std::vector<MPI_Datatype>& types() const { return types_; }
  void free_types();

  void write(std::size_t slot, const Block& block, std::uint64_t seed);
  /// The first unit from the start of `slot` that differs from `block`.
  std::optional<int> first_wrong_unit(std::size_t slot, const Block& block, std::uint64_t seed) const;
  /// Wipes the blocks, and tells whether anything was written outside them.
  bool wipe();

 private:
  struct Slot {
    Footprint footprint;
    std::ptrdiff_t position;
    int units;
  };

  void add_type(Form form, int units);

  const Content& content_;
  std::vector<Slot> slots_;
  std::vector<std::byte> storage_;
  std::byte* origin_ = nullptr;
  MPI_Aint shift_ = 0;  ///< what the types add to the address
  std::vector<int> counts_;
  std::vector<int> displacements_;
  std::vector<int> byte_displacements_;
  std::vector<MPI_Datatype> types_;
  std::vector<MPI_Datatype> derived_;
};

}  // namespace tutti::test
