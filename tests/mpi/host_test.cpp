// What Tutti owes Open MPI, and the faults of stock that it makes good.
#include <deque>
#include <format>
#include <thread>

#include "tests/mpi/modes.hpp"
#include "tests/mpi/probes.h"
#include "tests/mpi/suite.hpp"

namespace tutti::test {
namespace {

TEST(OneRank, BlocksLieAtTheirDisplacements) {
  const Communicator alone = split(world(), rank_in(world()), 0);
  for (const Mode mode : all_modes) {
    const std::array<int, 16> input{10, 11, 12, 13, 14, 15};
    const int* const in = input.data();
    const int two = 2;
    MPI_Datatype type = MPI_INT;
    // Two integers go from index 1 to index 3.
    const auto expect_moved = [&](const char* name, auto run) {
      std::array<int, 16> output{};
      run(output.data(), [&](auto... arguments) { run_in_mode(mode, alone, arguments...); });
      EXPECT_EQ(output, (std::array<int, 16>{0, 0, 0, 11, 12})) << name << ' ' << name_of(mode);
    };
    const int from = 1;
    const int to = 3;
    const int from_byte = from * sizeof(int);
    const int to_byte = to * sizeof(int);
    expect_moved("alltoallw", [&](int* out, auto call) {
      call(MODES_OF(Alltoallw, alltoallw), in, &two, &from_byte, &type, out, &two, &to_byte, &type);
    });
    expect_moved("alltoallv", [&](int* out, auto call) {
      call(MODES_OF(Alltoallv, alltoallv), in, &two, &from, type, out, &two, &to, type);
    });
    expect_moved("allgatherv", [&](int* out, auto call) {
      call(MODES_OF(Allgatherv, allgatherv), in + from, two, type, out, &two, &to, type);
    });
    expect_moved("gatherv", [&](int* out, auto call) {
      call(MODES_OF(Gatherv, gatherv), in + from, two, type, out, &two, &to, type, 0);
    });
    expect_moved("scatterv", [&](int* out, auto call) {
      call(MODES_OF(Scatterv, scatterv), in, &two, &from, type, out + to, two, type, 0);
    });
  }
}

/// Rank 0 sends more than the others expect, once they have started. Returns what MPI_Wait does.
int wait_for_too_long_a_bcast(Mode mode, Communicator& comm, bool frees_communicator) {
  std::array<int, 4> data{};
  const bool is_root = rank_in(comm) == 0;
  MPI_Request request = MPI_REQUEST_NULL;
  if (is_root) MPI_Barrier(world());
  issue_in_mode(mode, comm, &request, MODES_OF(Bcast, bcast), data.data(), is_root ? 4 : 2, MPI_INT, 0);
  if (mode == Mode::persistent) MPI_Start(&request);
  if (frees_communicator) comm.free();
  if (!is_root) MPI_Barrier(world());
  const int code = MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
  return code;
}

/// The handler of MPI_COMM_WORLD would end the job.
TEST(Errors, OfARequestReachItsCommunicatorsHandler) {
  for (const Mode mode : {Mode::nonblocking, Mode::persistent}) {
    for (const bool frees_communicator : {false, true}) {
      Communicator comm = duplicate(world());
      MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
      EXPECT_EQ(wait_for_too_long_a_bcast(mode, comm, frees_communicator),
                rank_in(world()) == 0 ? MPI_SUCCESS : MPI_ERR_TRUNCATE);
      run_case({.mode = mode}, frees_communicator ? world() : MPI_Comm(comm));
    }
  }
}

/// Rank 1's first allocation fails, then on another communicator its second, and so on. It tries again, and
/// the other ranks never know.
TEST(Errors, InMakingAPersistentRequestLeaveNothingBehind) {
  if (!can_watch_allocations()) GTEST_SKIP();
  for (int failing = 1, has_failed = 1; has_failed != 0; ++failing) {
    announce(std::format("allocation {}", failing));
    const Communicator comm = duplicate(world());
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    start_watching_allocations(rank_in(comm) == 1 ? failing : 0);
    std::optional<Call> call(std::in_place, Case{.mode = Mode::persistent}, comm);
    stop_watching_allocations();
    has_failed = call->request() == MPI_REQUEST_NULL ? 1 : 0;
    if (has_failed != 0) call.emplace(Case{.mode = Mode::persistent}, comm);
    call->start();
    expect_right(*call);
    MPI_Allreduce(MPI_IN_PLACE, &has_failed, 1, MPI_INT, MPI_MAX, world());
    EXPECT_TRUE(failing > 1 || has_failed != 0) << "no allocation was refused";
  }
}

/// Every allocation of a first call fails in turn, on all ranks. Ranks may then be out of step on that
/// communicator, but they can free it and go on.
TEST(Errors, InStartingACallSpareOtherCommunicators) {
  if (!can_watch_allocations()) GTEST_SKIP();
  const Content& content = triples(Operation::user_sum);
  for (const Mode mode : all_modes) {
    for (int failing = 1, made = 1; made >= failing - 1; ++failing) {
      announce(std::format("{} allocation {}", name_of(mode), failing));
      const Communicator alone = split(world(), rank_in(world()), 0);
      MPI_Comm_set_errhandler(alone, MPI_ERRORS_RETURN);
      const Case wanted{Collective::alltoallw, mode, 3000, 0, false, &content, Form::holes, 4};
      Call call(wanted, alone);
      start_watching_allocations(failing);
      call.start();
      MPI_Wait(&call.request(), MPI_STATUS_IGNORE);
      made = stop_watching_allocations();
      run_case(wanted, MPI_COMM_SELF);
    }
  }
}

constexpr int fewest_tags = 32767;

TEST(FewTags, LastForAnyNumberOfPersistentRequests) {
  limit_tags(fewest_tags);
  const Communicator comm = duplicate(world(), "allreduce -> recursive_doubling");
  const int rank = rank_in(comm);
  Call old({.mode = Mode::persistent}, comm);
  std::deque<Call> recent;
  for (std::uint64_t seed = 1; seed <= fewest_tags + 100; ++seed) {
    announce(std::format("request {}", seed));
    Call& newest = recent.emplace_back(Case{.mode = Mode::persistent, .seed = seed}, comm);
    // The two would take each other's messages if they shared a tag.
    (rank == 0 ? old : newest).start();
    (rank == 0 ? newest : old).start();
    expect_right(old);
    expect_right(newest);
    // Ranks free their requests at different times.
    if (std::ssize(recent) > 5 * rank) recent.pop_front();
  }
  EXPECT_GE(lowest_tag_sent(), -fewest_tags);
}

TEST(FewTags, LastForThousandsOfLiveRequests) {
  limit_tags(fewest_tags);
  const Communicator comm = duplicate(world(), "allreduce -> recursive_doubling");
  std::deque<Call> calls;
  for (std::uint64_t seed = 0; seed < 4000; ++seed)
    calls.emplace_back(Case{.mode = Mode::persistent, .seed = seed}, comm);
  for (Call& call : calls) {
    call.start();
    expect_right(call);
  }
  EXPECT_GE(lowest_tag_sent(), -fewest_tags);
}

/// Rank 0 starts them all while the others still hold back, so calls that share tags are in flight together.
TEST(FewTags, LastForThousandsOfCallsInFlight) {
  limit_tags(fewest_tags);
  const Communicator comm = duplicate(world(), "allreduce -> ring");
  std::deque<Call> calls;
  if (rank_in(comm) != 0) MPI_Barrier(world());
  for (std::uint64_t seed = 0; seed < 4000; ++seed)
    calls.emplace_back(Case{.mode = Mode::nonblocking, .units = 10, .seed = seed}, comm).start();
  if (rank_in(comm) == 0) MPI_Barrier(world());
  for (Call& call : calls) expect_right(call);
  EXPECT_GE(lowest_tag_sent(), -fewest_tags);
}

TEST(Operands, OfOpenMpisReductionsNeverOverlapTheResult) {
  watch_operands(MPI_MAXLOC);
  for (const Collective collective : global_collectives) {
    if (!is_reduction(collective)) continue;
    for (const bool in_place : {false, true}) {
      for (const int units : {1, 5000}) {
        run_case({collective, Mode::blocking, units, 0, in_place, &predefined("MPI_MAXLOC/MPI_2INT")},
                 world());
      }
    }
  }
  EXPECT_EQ(aliased_reductions(), 0);
}

#if OMPI_MAJOR_VERSION >= 5
TEST(Sessions, ALaterOneRaisesTheThreadLevel) {
  run_each_kind_of_call(world());
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, "thread_level", "MPI_THREAD_MULTIPLE");
  MPI_Session session = MPI_SESSION_NULL;
  MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Info_free(&info);
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  {
    std::deque<Communicator> comms;
    for (const char* name : {"first", "second", "third"}) {
      MPI_Comm comm = MPI_COMM_NULL;
      MPI_Comm_create_from_group(group, name, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
      comms.emplace_back(comm);
    }
    std::deque<std::jthread> threads;
    for (const Communicator& comm : comms) {
      threads.emplace_back([&comm] {
        for (int round = 0; round < 2000; ++round) run_case({.mode = Mode::nonblocking}, comm);
      });
    }
  }
  MPI_Group_free(&group);
  MPI_Session_finalize(&session);
}
#endif

}  // namespace
}  // namespace tutti::test
