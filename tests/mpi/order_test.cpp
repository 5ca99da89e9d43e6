// The bits of floating-point results: while `auto` tries its candidates, and with coll_tutti_reproducible.
#include <bit>
#include <cmath>
#include <deque>

#include "tests/mpi/modes.hpp"
#include "tests/mpi/suite.hpp"

namespace tutti::test {
namespace {

using Doubles = std::vector<double>;

/// Of very different magnitudes, so that another order gives other bits.
double operand_of(int rank, std::size_t index) {
  const std::uint64_t bits = mix(rank, index);
  return std::ldexp(static_cast<double>(bits >> 11) - 0x1p52, static_cast<int>(bits % 16));
}

Doubles operands_of(int rank, std::size_t count) {
  Doubles operands(count);
  for (std::size_t index = 0; index < count; ++index) operands[index] = operand_of(rank, index);
  return operands;
}

/// The sum along the fixed tree over these ranks.
double tree_sum(int first, int count, std::size_t index) {
  const auto half = static_cast<int>(std::bit_ceil(static_cast<unsigned>(count)) / 2);
  return count == 1 ? operand_of(first, index)
                    : tree_sum(first, half, index) + tree_sum(first + half, count - half, index);
}

double chain_sum(int count, std::size_t index) {
  return count == 1 ? operand_of(0, index) : chain_sum(count - 1, index) + operand_of(count - 1, index);
}

void expect_reproducible(Mode mode, int count) {
  const int rank = rank_in(world());
  const int ranks = size_of(world());
  const Doubles own = operands_of(rank, std::size_t{1} * count * ranks);
  Doubles result(count);
  const auto expect = [&](const char* name, auto sum_at) {
    int wrong = 0;
    for (int index = 0; index < count; ++index) wrong += result[index] != sum_at(index);
    EXPECT_EQ(wrong, 0) << name << " of " << count << ' ' << name_of(mode);
    std::ranges::fill(result, 0);
  };
  const auto total = [&](int index) { return tree_sum(0, ranks, index); };
  const auto own_share = [&](int index) { return total(rank * count + index); };
  const auto run = [&](auto... functions_and_arguments) {
    run_in_mode(mode, world(), functions_and_arguments...);
  };

  run(MODES_OF(Allreduce, allreduce), own.data(), result.data(), count, MPI_DOUBLE, MPI_SUM);
  expect("allreduce", total);
  for (const int root : {0, ranks / 2, ranks - 1}) {
    run(MODES_OF(Reduce, reduce), own.data(), result.data(), count, MPI_DOUBLE, MPI_SUM, root);
    if (rank == root) expect("reduce", total);
  }
  run(MODES_OF(Reduce_scatter_block, reduce_scatter_block), own.data(), result.data(), count, MPI_DOUBLE,
      MPI_SUM);
  expect("reduce_scatter_block", own_share);
  run(MODES_OF(Reduce_scatter, reduce_scatter), own.data(), result.data(), std::vector(ranks, count).data(),
      MPI_DOUBLE, MPI_SUM);
  expect("reduce_scatter", own_share);
  run(MODES_OF(Scan, scan), own.data(), result.data(), count, MPI_DOUBLE, MPI_SUM);
  expect("scan", [&](int index) { return chain_sum(rank + 1, index); });
  run(MODES_OF(Exscan, exscan), own.data(), result.data(), count, MPI_DOUBLE, MPI_SUM);
  if (rank > 0) expect("exscan", [&](int index) { return chain_sum(rank, index); });
}

TEST(Reproducible, ResultsAreThoseOfTheFixedOrder) {
  for (const Mode mode : all_modes) {
    for (const int count : {1, 700, 40'000}) expect_reproducible(mode, count);
  }
}

/// More than a race takes.
constexpr int calls_to_learn = 700;

TEST(Learning, NeverChangesASum) {
  constexpr int count = 2048;
  const Doubles own = operands_of(rank_in(world()), count);
  Doubles first(count);
  MPI_Allreduce(own.data(), first.data(), count, MPI_DOUBLE, MPI_SUM, world());
  int different = 0;
  const auto repeat_on = [&](MPI_Comm comm, int calls) {
    for (int call = 0; call < calls; ++call) {
      Doubles result(count);
      MPI_Allreduce(own.data(), result.data(), count, MPI_DOUBLE, MPI_SUM, comm);
      different += result != first;
    }
  };
  repeat_on(world(), calls_to_learn);
  repeat_on(duplicate(world()), 20);
  EXPECT_EQ(different, 0);
}

TEST(Learning, KeepsRequestsRightAcrossSwitches) {
  const Communicator comm = duplicate(world());
  Call persistent({.mode = Mode::persistent, .units = 500}, comm);
  for (std::uint64_t seed = 0; seed < calls_to_learn / 3; ++seed) {
    std::deque<Call> calls;
    // Ranks differ in whether the persistent call comes first.
    if (rank_in(comm) % 2 == 0) persistent.start();
    for (const int units : {40, 41, 42})
      calls
          .emplace_back(Case{.collective = Collective::allgather,
                             .mode = Mode::nonblocking,
                             .units = units,
                             .seed = seed},
                        comm)
          .start();
    if (rank_in(comm) % 2 == 1) persistent.start();
    expect_right(persistent);
    for (Call& call : calls) expect_right(call);
  }
}

/// Its root must not wait, so its study meets in the barriers. The receivers' room lies in other size
/// classes.
TEST(Learning, ServesShortBroadcastsWithMoreRoom) {
  const Communicator comm = duplicate(world());
  const bool is_root = rank_in(comm) == 0;
  int wrong = 0;
  for (int call = 0; call < calls_to_learn; ++call) {
    std::vector<int> data(is_root ? 1 + call % 7 : 2000, is_root ? call : -1);
    MPI_Bcast(data.data(), static_cast<int>(data.size()), MPI_INT, 0, comm);
    wrong += std::ranges::count(data, call) != 1 + call % 7;
    if (call % 10 == 0) MPI_Barrier(comm);
  }
  EXPECT_EQ(wrong, 0);
}

}  // namespace
}  // namespace tutti::test
