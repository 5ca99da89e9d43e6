// One collective call, with buffers whose right contents each rank can work out alone.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "coll_base/collective.hpp"
#include "tests/mpi/buffer.hpp"

namespace tutti::test {

/// The same on all ranks.
struct Case {
  Collective collective = Collective::allreduce;
  Mode mode = Mode::blocking;
  int units = 1;  ///< in the vector or in a block; uneven blocks range from 0 to twice this
  int root = 0;
  bool in_place = false;
  const Content* content = &triples();
  /// None: each rank describes each buffer in a way of its own. Reductions need a form.
  std::optional<Form> form = Form::plain;
  std::uint64_t seed = 0;
};

std::string describe(const Case& wanted);

int rank_in(MPI_Comm comm);
int size_of(MPI_Comm comm);

/// Passes junk in every argument that MPI says is ignored.
class Call {
 public:
  /// Makes the request, if it is persistent.
  Call(const Case& wanted, MPI_Comm comm);
  ~Call();
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  const Case& wanted() const { return case_; }

  /// Fills the buffers with new data, and makes the call or starts the request.
  void start();
  MPI_Request& request() { return request_; }
  /// Frees the datatypes and the operation, which a request must survive.
  void free_handles();
  /// Waits, and says what is wrong with the buffers. Empty if nothing is.
  std::string finish();

 private:
  struct Arguments;

  int units_between(int from, int to) const;
  void list_blocks();
  void make_buffers();
  std::vector<Form> forms_for(std::size_t blocks, int side) const;
  Arguments arguments_of(const std::optional<Buffer>& buffer) const;
  void issue();
  std::string check(std::optional<Buffer>& buffer, const std::vector<Block>& blocks,
                    std::string_view side) const;

  Case case_;
  MPI_Comm comm_;
  int rank_;
  int ranks_;
  bool in_place_;  ///< on this rank
  std::uint64_t data_seed_;
  std::vector<Block> sent_;
  std::vector<Block> received_;
  std::optional<Buffer> send_;
  std::optional<Buffer> receive_;
  MPI_Op operation_ = MPI_OP_NULL;
  MPI_Request request_ = MPI_REQUEST_NULL;
};

}  // namespace tutti::test
