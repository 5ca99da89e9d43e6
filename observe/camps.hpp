// Puts into words how the ranks of one call differ, in the names that the program uses.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/communicator.hpp"

namespace tutti::observe {

/// "MPI_Allreduce", "MPI_Iallreduce" or "MPI_Allreduce_init".
std::string function_of(engine::Signature signature);
/// "MPI_COMM_WORLD", or "an unnamed communicator of 4 ranks".
std::string spell_communicator(const engine::Communicator& communicator);
/// "call 101 on MPI_COMM_WORLD", or "nonblocking call 7 on ...".
std::string spell_call(Mode mode, std::uint32_t number, std::string_view communicator);

/// What one rank makes of a call. What is not known stays 0.
struct Stance {
  engine::Signature signature;  ///< at position 0
  Bytes bytes = 0;
  Bytes gap = 0;
  bool in_place = false;

  auto operator<=>(const Stance&) const = default;
};

/// The ranks, grouped by their stances.
class Camps {
 public:
  /// In rank order.
  void add(int rank, Stance stance, bool has_left = false);
  std::size_t count() const { return camps_.size(); }
  /// The first rank of each camp but the largest.
  std::vector<int> odd_ranks() const;
  /// "ranks 0-2 are in MPI_Allreduce, rank 3 is in MPI_Barrier". It names only what differs.
  std::string spell() const;

 private:
  struct Camp {
    Stance stance;
    std::vector<std::uint32_t> ranks{};
    bool has_left = false;
  };

  std::vector<Camp> camps_;  ///< by their first ranks
  std::map<Stance, std::size_t> by_stance_;
};

}  // namespace tutti::observe
