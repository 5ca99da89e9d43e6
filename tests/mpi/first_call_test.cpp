// What must hold from a communicator's first call, and for sizes that were never seen before.
#include <format>

#include "tests/mpi/probes.h"
#include "tests/mpi/suite.hpp"

namespace tutti::test {
namespace {

using enum Collective;

std::string name_of_collective(const testing::TestParamInfo<Collective>& tested) {
  return std::string(name_of(tested.param));
}

/// The receivers join only when they hear that the senders have finished all their calls. MPI allows that to
/// hang, but stock sends short messages without waiting, and programs rely on it.
class RunAhead : public testing::TestWithParam<Collective> {
 protected:
  static void run_ahead(int calls, Mode mode, int root, int units) {
    announce(std::format("{} calls={} root={} units={}", name_of(mode), calls, root, units));
    const Communicator comm = duplicate(world());
    const bool root_sends = EnumSet{bcast, scatter, scatterv}.contains(GetParam());
    const auto sends = [&](int rank) { return (rank == root) == root_sends; };
    const bool is_sender = sends(rank_in(comm));

    for (int peer = 0; !is_sender && peer < size_of(comm); ++peer) {
      if (sends(peer)) MPI_Recv(nullptr, 0, MPI_INT, peer, 0, comm, MPI_STATUS_IGNORE);
    }
    for (std::uint64_t seed = 0; std::cmp_less(seed, calls); ++seed) {
      Call call({GetParam(), mode, units, root, false, &predefined("MPI_SUM/MPI_INT"), Form::plain, seed},
                comm);
      call.start();
      expect_right(call);
    }
    for (int peer = 0; is_sender && peer < size_of(comm); ++peer) {
      if (!sends(peer)) MPI_Send(nullptr, 0, MPI_INT, peer, 0, comm);
    }
  }

  static void run_ahead_in_all_ways(int calls) {
    for (const Mode mode : {Mode::blocking, Mode::nonblocking}) {
      for (const int root : {0, size_of(world()) - 1}) {
        run_ahead(calls, mode, root, 1);
        // Stock's ireduce scatters a vector that has an element for each rank, and its root takes part.
        if (GetParam() != reduce || mode == Mode::blocking || size_of(world()) == 2)
          run_ahead(calls, mode, root, 50);
      }
    }
  }
};

TEST_P(RunAhead, OnTheFirstCall) { run_ahead_in_all_ways(1); }

TEST_P(RunAhead, ByHundredsOfCalls) { run_ahead_in_all_ways(500); }

INSTANTIATE_TEST_SUITE_P(Senders, RunAhead,
                         testing::Values(bcast, gather, gatherv, reduce, scatter, scatterv),
                         name_of_collective);

/// Making a persistent request may allocate. Starting it may not.
int allocations_of(const Case& wanted, MPI_Comm comm) {
  announce(describe(wanted));
  Call call(wanted, comm);
  start_watching_allocations(0);
  call.start();
  MPI_Wait(&call.request(), MPI_STATUS_IGNORE);
  const int allocations = stop_watching_allocations();
  expect_right(call);
  return allocations;
}

class NewSizes : public testing::TestWithParam<Collective> {};

/// Warming up takes even sizes, and the test odd ones in between. The seed draws the counts of the v and w
/// forms.
TEST_P(NewSizes, AllocateNothingOnceWarm) {
  if (!can_watch_allocations()) GTEST_SKIP();
  Random random(index_of(GetParam()));
  for (const Mode mode : all_modes) {
    for (const Form form : {Form::plain, Form::holes}) {
      // It ends before `auto` first meets, which allocates at a certain call, whatever that call's size.
      const Communicator comm = duplicate(world());
      for (const int most_units : {8, 200, 5'000}) {
        const auto draw = [&](int units) {
          return Case{.collective = GetParam(),
                      .mode = mode,
                      .units = units,
                      .root = random.below(size_of(comm)),
                      .content = &triples(form == Form::plain ? Operation::sum : Operation::user_sum),
                      .form = form,
                      .seed = static_cast<std::uint64_t>(random.below(1'000'000))};
        };
        for (int call = 0; call < 24; ++call)
          allocations_of(draw(call % 2 == 0 ? 2 * most_units : 2 + 2 * random.below(most_units / 2)), comm);
        for (int call = 0; call < 6; ++call) {
          const Case unseen = draw(1 + 2 * random.below(most_units / 2));
          EXPECT_EQ(allocations_of(unseen, comm), 0) << describe(unseen);
        }
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(CallsWith, NewSizes, testing::ValuesIn(global_collectives), name_of_collective);

/// Or the test above would prove nothing.
TEST(AllocationProbe, SeesTheComponent) {
  if (!can_watch_allocations()) GTEST_SKIP();
  start_watching_allocations(0);
  const Communicator comm = duplicate(world());
  run_case({}, comm);
  EXPECT_GT(stop_watching_allocations(), 0);
}

}  // namespace
}  // namespace tutti::test
