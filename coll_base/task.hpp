// What an algorithm is asked to do: one collective among a group, over given regions. Algorithms compose by
// handing each other smaller tasks.
#pragma once

#include "coll_base/parameters.hpp"
#include "coll_base/region.hpp"

namespace tutti {

class Schedule;

/// Gives the members of a group their ranks in the communicator.
class Numbering {
 public:
  virtual int rank_of(int member) const = 0;

 protected:
  ~Numbering() = default;
};

struct Group {
  int size = 1;
  int index = 0;                         ///< of the rank that the plan is for
  const Numbering* numbering = nullptr;  ///< null if the group is the whole communicator

  /// A member's rank in the communicator. Members count round, in both directions.
  int operator[](std::int64_t member) const {
    return numbering == nullptr ? wrap(member, size) : numbering->rank_of(wrap(member, size));
  }
};

/// In place, inputs and outputs are the same regions. Every algorithm leaves no message in flight.
struct Task {
  Collective collective{};
  Mode mode = Mode::blocking;  ///< for names behind which tuned and libnbc have different algorithms
  bool commutative = true;
  bool exchanges_in_place = false;  ///< for alltoall
  bool is_first_segment = true;
  bool is_ordered = false;  ///< reductions on a node must follow the fixed tree
  int root = 0;             ///< a member
  Group group{};
  Bytes unit = 1;
  /// The vector, or this member's block. bcast has only the output.
  Region input{};
  Region output{};
  /// A block per member. Away from the root of gather or scatter only their sizes count, and the v forms have
  /// none.
  Blocks inputs{};
  Blocks outputs{};
  /// For allgather: the member that has all blocks already, and whose buffer must not be written.
  int holder = -1;
  /// See Algorithm::phases. `kept` is for the scratch space that one phase leaves to the next.
  int phase = 0;
  List<Region>* kept = nullptr;
  const Parameters* parameters = &no_parameters;
  const Schedule* schedule = nullptr;

  bool is_root() const { return group.index == root; }
  std::uint64_t operator[](Parameter parameter) const { return (*parameters)[parameter]; }
  int count(Parameter parameter) const { return parameters->count(parameter); }
};

}  // namespace tutti
