// Calls that overlap with each other and with the application's own messages.
#include <deque>
#include <thread>

#include "tests/mpi/probes.h"
#include "tests/mpi/suite.hpp"

namespace tutti::test {
namespace {

/// One call of each collective, in `mode`.
std::deque<Call> make_calls(MPI_Comm comm, Mode mode) {
  std::deque<Call> calls;
  for_each_kind_of_call(comm, [&](const Case& wanted) {
    if (wanted.mode == mode) calls.emplace_back(wanted, comm);
  });
  return calls;
}

void finish_in_own_order(std::deque<Call>& calls) {
  for (const int index : Random(rank_in(world())).permutation(calls.size())) expect_right(calls[index]);
}

TEST(Requests, ManyAreOutstandingAmongBlockingCallsAndWildcardReceives) {
  const Communicator comm = duplicate(world());
  const int rank = rank_in(comm);
  const int ranks = size_of(comm);
  int caught = -1;
  MPI_Request wildcard = MPI_REQUEST_NULL;
  MPI_Irecv(&caught, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &wildcard);

  std::deque<Call> calls;
  for (int round = 0; round < 3; ++round) {
    for_each_kind_of_call(comm, [&](const Case& wanted) { calls.emplace_back(wanted, comm).start(); });
  }
  finish_in_own_order(calls);

  MPI_Send(&rank, 1, MPI_INT, (rank + 1) % ranks, 7, comm);
  MPI_Status status;
  MPI_Wait(&wildcard, &status);
  EXPECT_EQ(status.MPI_TAG, 7);
  EXPECT_EQ(caught, (rank + ranks - 1) % ranks);
}

TEST(Requests, PollingAloneCompletesThem) {
  for (const Mode mode : {Mode::nonblocking, Mode::persistent}) {
    for (Call& call : make_calls(world(), mode)) {
      announce(describe(call.wanted()));
      call.start();
      for (int done = 0; done == 0;) MPI_Test(&call.request(), &done, MPI_STATUS_IGNORE);
      EXPECT_EQ(call.request() == MPI_REQUEST_NULL, mode == Mode::nonblocking);
      expect_right(call);
    }
  }
}

TEST(Requests, PersistentOnesStartInDifferentOrders) {
  const Communicator comm = duplicate(world());
  std::deque<Call> calls = make_calls(comm, Mode::persistent);
  for (int round = 0; round < 4; ++round) {
    for (const int index : Random(mix(round, rank_in(comm))).permutation(calls.size())) calls[index].start();
    finish_in_own_order(calls);
  }
}

TEST(Requests, PersistentOnesStartManyTimes) {
  std::deque<Call> calls = make_calls(world(), Mode::persistent);
  for (int round = 0; round < 20; ++round) {
    for (Call& call : calls) call.start();
    finish_in_own_order(calls);
  }
}

TEST(Requests, PersistentOnesOutnumberTheSlots) {
  std::deque<Call> calls;
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    calls.emplace_back(Case{.mode = Mode::persistent, .units = seed % 10 == 0 ? 3000 : 1, .seed = seed},
                       world());
  }
  for (Call& call : calls) call.start();
  finish_in_own_order(calls);
}

TEST(Requests, PersistentOnesMayNeverStart) {
  for (int round = 0; round < 3; ++round) make_calls(world(), Mode::persistent);
  run_case({.mode = Mode::persistent}, world());
}

/// Each rank starts only when the one before it has returned from its own start.
TEST(Requests, StartingNeverWaitsForOtherRanks) {
  const int rank = rank_in(world());
  for_each_kind_of_call(world(), [rank](const Case& wanted) {
    if (wanted.mode == Mode::blocking) return;
    announce(describe(wanted));
    const Communicator fresh = duplicate(world());
    Call call(wanted, fresh);
    if (rank > 0) MPI_Recv(nullptr, 0, MPI_INT, rank - 1, 0, world(), MPI_STATUS_IGNORE);
    call.start();
    if (rank + 1 < size_of(world())) MPI_Send(nullptr, 0, MPI_INT, rank + 1, 0, world());
    expect_right(call);
  });
}

/// Each rank waits for its request only when the one after it has finished.
TEST(Requests, TheyAdvanceInsideOtherMpiCalls) {
  const int rank = rank_in(world());
  for (Call& call : make_calls(world(), Mode::nonblocking)) {
    announce(describe(call.wanted()));
    call.start();
    if (rank + 1 < size_of(world())) MPI_Recv(nullptr, 0, MPI_INT, rank + 1, 0, world(), MPI_STATUS_IGNORE);
    expect_right(call);
    if (rank > 0) MPI_Send(nullptr, 0, MPI_INT, rank - 1, 0, world());
  }
}

/// Rank 0 joins the barrier only after rank 1, which is inside it, has matched a synchronous send.
TEST(Requests, MessagesAdvanceInsideBlockingCollectives) {
  if (size_of(world()) < 2) GTEST_SKIP();
  MPI_Barrier(world());
  std::vector<int> values(300'000, rank_in(world()));
  const int count = static_cast<int>(values.size());
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank_in(world()) == 0) MPI_Ssend(values.data(), count, MPI_INT, 1, 0, world());
  if (rank_in(world()) == 1) MPI_Irecv(values.data(), count, MPI_INT, 0, 0, world(), &request);
  MPI_Barrier(world());
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ(values.back(), rank_in(world()) == 1 ? 0 : rank_in(world()));
}

TEST(Requests, BlockingCallsOnTheParentDuringIdup) {
  const Communicator parent = duplicate(world());
  for (Call& call : make_calls(parent, Mode::blocking)) {
    announce(describe(call.wanted()));
    MPI_Comm child = MPI_COMM_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_idup(parent, &child, &request);
    for (int round = 0; round < 3; ++round) {
      // The duplication advances at a different pace on each rank.
      int done = 0;
      for (int i = 0; i < 20 * rank_in(parent); ++i)
        MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
      call.start();
      expect_right(call);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    run_case(call.wanted(), Communicator(child));
  }
}

/// The duplication makes an iallreduce on the parent from the progress loop: before the program's call on the
/// rank that polls, and after it on the others.
TEST(Requests, NonblockingCallsOnTheParentDuringIdup) {
  const Communicator parent = duplicate(world());
  const auto overlap = [&](const Case& wanted) {
    if (wanted.mode == Mode::blocking) return;
    announce(describe(wanted));
    MPI_Comm child = MPI_COMM_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_idup(parent, &child, &request);
    int done = 0;
    for (int i = 0; i < 100 && rank_in(parent) == 0; ++i)
      MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    Call call(wanted, parent);
    call.start();
    expect_right(call);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    run_case(wanted, Communicator(child));
  };
  // The first two have the very arguments of the duplication's own calls.
  for (const char* content : {"MPI_MAX/MPI_INT", "MPI_MIN/MPI_INT", "MPI_SUM/MPI_INT"})
    overlap({.mode = Mode::nonblocking, .content = &predefined(content)});
  for_each_kind_of_call(parent, overlap);
}

TEST(Requests, TheyOutliveTheirTypesOperationsAndCommunicator) {
  for (const Mode mode : {Mode::nonblocking, Mode::persistent}) {
    Communicator comm = duplicate(world());
    std::deque<Call> calls;
    for (const Collective collective : global_collectives) {
      const Content& content = triples(Operation::matrix_product);
      calls.emplace_back(Case{collective, mode, 3000, 0, false, &content, Form::holes}, comm).start();
      calls.back().free_handles();
    }
    comm.free();
    // New objects take the place of any that were really freed.
    run_case({.content = &triples(Operation::user_sum), .form = Form::permuted}, duplicate(world()));
    finish_in_own_order(calls);
    if (mode == Mode::persistent) {
      for (Call& call : calls) call.start();
      finish_in_own_order(calls);
    }
  }
}

TEST(Threads, CollectivesRunOnDifferentCommunicatorsAtOnce) {
  if (!options().threads) GTEST_SKIP() << "needs --threads";
  const std::array comms{duplicate(world()), duplicate(world()), split(world(), 0, -rank_in(world()))};
  std::vector<std::jthread> threads;
  threads.reserve(comms.size());
  for (const Communicator& comm : comms) {
    threads.emplace_back([&comm] {
      run_each_kind_of_call(comm);
      for (int round = 0; round < 10; ++round) run_case({.mode = Mode::nonblocking}, duplicate(comm));
    });
  }
}

TEST(Requests, AreMarkedCompleteBehindAReleaseBarrier) {
  EXPECT_TRUE(completes_requests_behind_a_release_barrier(world()));
}

// The standard forbids this, but stock serves it and DOLFINx does it.
TEST(Requests, AShortInputMayChangeOnceTheCallHasStarted) {
  const int rank = rank_in(world());
  const int ranks = size_of(world());
  const std::vector ones(ranks, 1);
  std::vector<int> starts(ranks);
  std::ranges::iota(starts, 0);
  std::vector<int> input(ranks);
  std::vector<int> output(ranks);
  const auto run = [&](auto function, auto... arguments) {
    // Each rank starts before the one below it, so none can finish at once.
    if (rank + 1 < ranks) MPI_Recv(nullptr, 0, MPI_INT, rank + 1, 0, world(), MPI_STATUS_IGNORE);
    std::ranges::fill(input, 1);
    MPI_Request request = MPI_REQUEST_NULL;
    function(input.data(), arguments..., world(), &request);
    std::ranges::fill(input, 1000);
    if (rank > 0) MPI_Send(nullptr, 0, MPI_INT, rank - 1, 0, world());
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  };
  run(MPI_Iexscan, output.data(), 1, MPI_INT, MPI_SUM);
  EXPECT_EQ(rank == 0 ? 0 : output[0], rank);
  run(MPI_Iscan, output.data(), 1, MPI_INT, MPI_SUM);
  EXPECT_EQ(output[0], rank + 1);
  run(MPI_Iallgather, 1, MPI_INT, output.data(), 1, MPI_INT);
  EXPECT_EQ(output, ones);
  run(MPI_Ialltoallv, ones.data(), starts.data(), MPI_INT, output.data(), ones.data(), starts.data(),
      MPI_INT);
  EXPECT_EQ(output, ones);
}

}  // namespace
}  // namespace tutti::test
