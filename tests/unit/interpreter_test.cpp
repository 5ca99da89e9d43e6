// The interpreter must find each kind of fault in plans that are broken on purpose.
#include "coll_base/verify/interpreter.hpp"

#include <gtest/gtest.h>

#include "coll_base/verify/sweep.hpp"
#include "tests/unit/decided.hpp"

namespace tutti::verify {
namespace {

using enum Buffer;
using test::Decided;

constexpr Bytes size = 8;

Step send(int peer, Buffer from, Offset offset = 0, Bytes bytes = size) {
  return {.action = Action::send, .left_buffer = from, .peer = peer, .bytes = bytes, .left = offset};
}
Step receive(int peer, Buffer into, Offset offset = 0, Bytes bytes = size) {
  return {.action = Action::receive, .target_buffer = into, .peer = peer, .bytes = bytes, .target = offset};
}
Step copy(Buffer into, Buffer from, Offset target = 0, Offset source = 0, Bytes bytes = size) {
  return {Action::copy, into, from, {}, 0, bytes, target, source};
}
Step reduce(Buffer left, Buffer right, Offset offset = 0, Bytes bytes = size) {
  return {Action::reduce, output, left, right, 0, bytes, offset, offset, offset};
}
Step sent(Bytes count = 1) { return {.action = Action::wait_sends, .bytes = count}; }
Step received(Bytes count = 1) { return {.action = Action::wait_receives, .bytes = count}; }
Step await(int member, Bytes bytes = size) { return {Action::await, inbox, {}, {}, member, bytes}; }
Step pull(int member) { return {Action::pull, output, {}, {}, member, size}; }
const Step open{Action::open};
const Step publish{Action::publish};
const Step release{Action::release};
const Step reclaim{Action::reclaim};

/// Runs plans written by hand in place of an algorithm's, on one node.
class HandWritten : public testing::Test {
 protected:
  std::string fault_in(std::string_view rule, const std::vector<std::vector<Step>>& steps_by_rank) const {
    const int ranks = static_cast<int>(steps_by_rank.size());
    const Decided decided(rule, {1, ranks, ranks}, call_);
    const Scenario scenario{.node_ids = std::vector<std::uint32_t>(ranks), .calls = {decided.workload}};
    const auto replace = [&](int rank, std::uint64_t /*segment*/, Plan& plan) {
      plan = {steps_by_rank[rank], {publication_}, 2 * size};
      for (const Step& step : plan.steps) {
        plan.sends += step.action == Action::send ? 1 : 0;
        plan.receives += step.action == Action::receive ? 1 : 0;
      }
    };
    return interpret(scenario, replace).fault.value_or("none");
  }

  void expect(std::string_view fault, std::string_view rule,
              const std::vector<std::vector<Step>>& steps) const {
    const std::string found = fault_in(rule, steps);
    EXPECT_NE(found.find(fault), std::string::npos) << "expected '" << fault << "', found '" << found << "'";
  }

  Workload call_{.bytes = size};
  Publication publication_{.pieces = {{.readers = {1}, .bytes = size}}, .bytes = size, .reader_mask = 0b10};
};

constexpr std::string_view bcast = "bcast -> binomial segment=0";
constexpr std::string_view allreduce = "allreduce -> recursive_doubling";
const std::vector<Step> root_sends{send(1, output), sent()};
const std::vector<Step> leaf_receives{receive(0, output), received()};

std::vector<Step> swap_then(int peer, const std::vector<Step>& rest) {
  std::vector<Step> steps{receive(peer, scratch), send(peer, input), received(), sent()};
  steps.insert(steps.end(), rest.begin(), rest.end());
  return steps;
}

TEST_F(HandWritten, Messages) {
  EXPECT_EQ(fault_in(bcast, {root_sends, leaf_receives}), "none");
  expect("sends 8 bytes, but rank 1 receives 4", bcast, {root_sends, {receive(0, output, 0, 4), received()}});
  expect("deadlock", bcast, {{}, leaf_receives});
  expect("send is still in flight", bcast, {{send(1, output)}, leaf_receives});
  expect("receive is still in flight", bcast, {root_sends, {receive(0, output)}});
  expect("has not started", bcast, {{send(1, output), sent(2)}, leaf_receives});
  expect("no such rank", bcast, {{send(2, output), sent()}, leaf_receives});
}

TEST_F(HandWritten, APlanThatNeedsBufferedSendsDeadlocks) {
  const auto sends_first = [](int peer) {
    return std::vector{send(peer, input), sent(), receive(peer, scratch), received(), reduce(input, scratch)};
  };
  expect("deadlock", allreduce, {sends_first(1), sends_first(0)});
}

TEST_F(HandWritten, BuffersHaveBounds) {
  expect("byte 8 is outside", bcast, {{send(1, output, 1), sent()}, leaf_receives});
  expect("byte -1 is outside", bcast, {root_sends, {receive(0, output, -1), received()}});
  expect("byte 16 is outside", bcast, {root_sends, {receive(0, scratch, 9), received()}});
  expect("read-only", allreduce,
         {swap_then(1, {copy(input, scratch)}), swap_then(0, {reduce(scratch, input)})});
  expect("read-only", bcast,
         {{copy(scratch, output), copy(output, scratch), send(1, output), sent()}, leaf_receives});
}

TEST_F(HandWritten, MessagesInFlightOwnTheirBytes) {
  expect("reads byte 0 while it is being received", bcast,
         {root_sends, {receive(0, scratch), copy(output, scratch), received()}});
  expect("while it is being sent", bcast,
         {{copy(scratch, output), send(1, scratch), copy(scratch, output), sent()}, leaf_receives});
}

TEST_F(HandWritten, DataMustEndInItsPlace) {
  expect("of nothing", bcast, {{}, {}});
  expect("output byte 0 holds byte 4 of rank 0", bcast,
         {root_sends,
          {receive(0, scratch), received(), copy(output, scratch, 0, 4, 4), copy(output, scratch, 4, 0, 4)}});
}

TEST_F(HandWritten, Reductions) {
  const std::vector<Step> second = swap_then(0, {reduce(scratch, input)});
  EXPECT_EQ(fault_in(allreduce, {swap_then(1, {reduce(input, scratch)}), second}), "none");
  expect("of rank 0, not byte 0 of ranks 0..1", allreduce, {swap_then(1, {copy(output, input)}), second});
  expect("of ranks 0,0", allreduce, {swap_then(1, {reduce(input, input)}), second});
  expect("twice", allreduce, {swap_then(1, {reduce(input, scratch), reduce(output, input)}), second});
  expect("never written", allreduce, {swap_then(1, {reduce(input, output)}), second});
  expect("in another order", allreduce, {swap_then(1, {reduce(scratch, input)}), second});

  const std::vector reversed{swap_then(1, {reduce(scratch, input)}), swap_then(0, {reduce(input, scratch)})};
  EXPECT_EQ(fault_in(allreduce, reversed), "none");
  call_.commutative = false;
  expect("of ranks 1,0", allreduce, reversed);

  call_.unit = size;
  expect("part of an element", allreduce,
         {swap_then(1, {reduce(input, scratch, 0, 4), reduce(input, scratch, 4, 4)}), second});
}

TEST_F(HandWritten, ABarrierMustHearFromEveryRank) {
  const std::vector<Step> only_tells{send(1, scratch, 0, 0), sent()};
  const std::vector<Step> only_hears{receive(0, scratch, 0, 0), received()};
  expect("before rank 1 enters", "barrier -> bruck", {only_tells, only_hears});
}

TEST_F(HandWritten, SegmentsOnDifferentTracksMustNotMeet) {
  call_.bytes = 2 * size;
  constexpr std::string_view pipeline = "bcast -> binomial segment=8 window=2";
  EXPECT_EQ(fault_in(pipeline, {root_sends, leaf_receives}), "none");

  const Decided decided(pipeline, {1, 2, 2}, call_);
  const auto peek_at_the_first = [](int rank, std::uint64_t segment, Plan& plan) {
    if (rank != 1 || segment != 1) return;
    plan.scratch_bytes = size;
    plan.steps.push_back(copy(scratch, output, 0, -Offset{size}));
  };
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    const Verdict verdict =
        interpret({.node_ids = {0, 0}, .calls = {decided.workload}, .order_seed = seed}, peek_at_the_first);
    EXPECT_NE(verdict.fault.value_or("").find("another segment"), std::string::npos);
  }
}

constexpr std::string_view shm = "bcast -> shm";
const std::vector<Step> root_publishes{open, copy(outbox, output), publish, release};
const std::vector<Step> leaf_reads{await(0), copy(output, inbox), release};

TEST_F(HandWritten, Phases) {
  EXPECT_EQ(fault_in(shm, {root_publishes, leaf_reads}), "none");
  expect("the piece has 8 bytes", shm, {root_publishes, {await(0, 4), release}});
  expect("no second piece", shm, {root_publishes, {await(0), await(0), release}});
  expect("shows no piece", shm, {root_publishes, {await(0), release, copy(output, inbox)}});
  expect("outside its piece", shm, {root_publishes, {await(0), copy(output, inbox, 0, 1), release}});
  expect("not open", shm, {{open, publish, copy(outbox, output), release}, leaf_reads});
  expect("not released", shm, {root_publishes, {await(0), copy(output, inbox)}});
  expect("more or fewer phases", shm, {root_publishes, {await(0), copy(output, inbox), release, release}});
  expect("no piece", shm, {root_publishes, leaf_reads, leaf_reads});
  expect("did not read its piece", shm,
         {{open, publish, release, send(1, output), sent()}, {release, receive(0, output), received()}});
  publication_.reader_mask = 0b100;
  expect("mask leaves out", shm, {root_publishes, leaf_reads});
}

TEST_F(HandWritten, OpenWaitsForEarlierReaders) {
  const std::vector<Step> publishes_twice_then_sends{open,    publish, release,         open,
                                                     publish, release, send(1, output), sent()};
  const std::vector<Step> receives_first{receive(0, output), received(), await(0), release,
                                         await(0),           release};
  expect("deadlock", shm, {publishes_twice_then_sends, receives_first});
}

TEST_F(HandWritten, LentPieces) {
  publication_.lends = publication_.pieces[0].lent = true;
  publication_.pieces[0].source_buffer = scratch;
  const Step fill = copy(scratch, output);
  const std::vector<Step> leaf_pulls{pull(0), release};
  EXPECT_EQ(fault_in(shm, {{fill, open, publish, release, reclaim, fill}, leaf_pulls}), "none");
  expect("is lent", shm, {{fill, open, publish, release, fill, reclaim}, leaf_pulls});
  expect("not reclaimed", shm, {{fill, open, publish, release}, leaf_pulls});
  expect("must be pulled", shm, {{fill, open, publish, release, reclaim}, leaf_reads});
}

/// Waits and local copies may be redundant. No other step of a real plan can be left out unnoticed.
TEST(BrokenAlgorithms, EveryMissingStepIsFound) {
  int mutants = 0;
  for (const Subject& subject : all_subjects()) {
    std::optional<Case> drawn = draw_case(subject, 5, 0, 1);
    if (!drawn) continue;
    drawn->scenario.calls.resize(1);
    ASSERT_EQ(interpret(drawn->scenario).fault, std::nullopt) << drawn->describe();
    for (std::size_t victim = 0; victim < 12; ++victim) {
      bool removed = false;
      const Verdict verdict = interpret(drawn->scenario, [&](int rank, std::uint64_t segment, Plan& plan) {
        if (rank != 2 || segment != 0 || victim >= plan.steps.size()) return;
        const Action action = plan.steps[victim].action;
        if (EnumSet{Action::wait_sends, Action::wait_receives, Action::copy, Action::release}.contains(
                action))
          return;
        plan.steps.erase(plan.steps.begin() + static_cast<std::ptrdiff_t>(victim));
        removed = true;
      });
      EXPECT_EQ(verdict.fault.has_value(), removed) << "step " << victim << '\n' << drawn->describe();
      mutants += removed ? 1 : 0;
    }
  }
  EXPECT_GT(mutants, 500);
}

}  // namespace
}  // namespace tutti::verify
