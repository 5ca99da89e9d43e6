// The interpreter must find each kind of fault in plans that are broken on purpose.
#include "verify/interpreter.hpp"

#include <gtest/gtest.h>

#include "tests/unit/decided.hpp"
#include "verify/sweep.hpp"

namespace tutti::verify {
namespace {

using enum Buffer;
using test::Decided;

constexpr Bytes size = 8;

Step send(int peer, Buffer from, Offset offset = 0, Bytes bytes = size, Handling handling = {}) {
  return Send{peer, {from, offset, bytes}, std::move(handling)};
}
Step share(List<int> peers, Buffer from) { return Share{std::move(peers), {from, 0, size}, {}}; }
Step receive(int peer, Buffer into, Offset offset = 0, Bytes bytes = size) {
  return Receive{peer, {into, offset, bytes}};
}
Step absorb(int peer, Buffer other, bool message_is_left, Buffer into = output, Offset offset = 0) {
  return Absorb{peer, {into, offset, size}, {other, 0, size}, message_is_left};
}
Step copy(Buffer into, Buffer from, Offset target = 0, Offset source = 0, Bytes bytes = size) {
  return Copy{{into, target, bytes}, {from, source, bytes}};
}
Step reduce(Buffer left, Buffer right, Offset offset = 0, Bytes bytes = size) {
  return Reduce{{output, offset, bytes}, {left, offset, bytes}, {right, offset, bytes}};
}
Step sent(std::uint32_t count = 1) { return Wait{count, 0}; }
Step received(std::uint32_t count = 1) { return Wait{0, count}; }

/// Runs plans written by hand in place of an algorithm's, on one node.
class HandWritten : public testing::Test {
 protected:
  std::string fault_in(std::string_view rule, const std::vector<std::vector<Step>>& steps_by_rank) const {
    const int ranks = static_cast<int>(steps_by_rank.size());
    const Decided decided(rule, {1, ranks, ranks}, call_);
    const Scenario scenario{.node_ids = std::vector<std::uint32_t>(ranks), .calls = {decided.workload}};
    const auto replace = [&](int rank, std::uint64_t /*segment*/, Recording& phase) {
      phase = {steps_by_rank[rank], 2 * size};
    };
    return interpret(scenario, replace).fault.value_or("none");
  }

  void expect(std::string_view fault, std::string_view rule,
              const std::vector<std::vector<Step>>& steps) const {
    const std::string found = fault_in(rule, steps);
    EXPECT_NE(found.find(fault), std::string::npos) << "expected '" << fault << "', found '" << found << "'";
  }

  Workload call_{.bytes = size};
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
  expect("sends 8 bytes, but rank 1 receives 16", bcast,
         {root_sends, {receive(0, scratch, 0, 16), received()}});
  expect("deadlock", bcast, {{}, leaf_receives});
  expect("send is still in flight", bcast, {{send(1, output)}, leaf_receives});
  expect("receive is still in flight", bcast, {root_sends, {receive(0, output)}});
  expect("has not started", bcast, {{send(1, output), sent(2)}, leaf_receives});
  expect("no such rank", bcast, {{send(2, output), sent()}, leaf_receives});
}

TEST_F(HandWritten, APlanThatNeedsBufferedSendsDeadlocks) {
  for (const bool is_buffered : {false, true}) {
    const auto sends_first = [&](int peer) {
      return Steps{send(peer, input, 0, size, {.is_buffered = is_buffered}), sent(), receive(peer, scratch),
                   received(), reduce(input, scratch)};
    };
    expect("deadlock", allreduce, {sends_first(1), sends_first(0)});
  }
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
  const Decided decided(pipeline, {1, 2, 2}, call_);
  EXPECT_EQ(interpret({.node_ids = {0, 0}, .calls = {decided.workload}}).fault, std::nullopt);
  const auto peek_at_the_first = [](int rank, std::uint64_t segment, Recording& phase) {
    if (rank != 1 || segment != 1) return;
    phase.scratch_bytes = size;
    phase.steps.push_back(copy(scratch, output));
  };
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    const Verdict verdict =
        interpret({.node_ids = {0, 0}, .calls = {decided.workload}, .order_seed = seed}, peek_at_the_first);
    EXPECT_NE(verdict.fault.value_or("").find("another segment"), std::string::npos);
  }
}

TEST_F(HandWritten, ASharedMessageEndsWithItsLastReceiver) {
  const Steps root_shares{share({1, 2}, output), sent()};
  EXPECT_EQ(fault_in(bcast, {root_shares, leaf_receives, leaf_receives}), "none");
  expect("has not started", bcast, {{share({1, 2}, output), sent(2)}, leaf_receives, leaf_receives});
  expect("rank 0, segment 0, phase 0, step 1 (wait sends=1 receives=0): deadlock", bcast,
         {root_shares,
          {receive(0, output), received(), send(2, output), sent()},
          {receive(1, output), received()}});
  expect("while it is being sent", bcast,
         {{copy(scratch, output), share({1, 2}, scratch), copy(scratch, output), sent()},
          leaf_receives,
          leaf_receives});
}

TEST_F(HandWritten, ABufferedMessageIsTakenAtOnce) {
  const Step buffered = send(1, scratch, 0, size, {.is_buffered = true});
  const Step spoil = copy(scratch, scratch, 0, size);
  EXPECT_EQ(fault_in(bcast, {{copy(scratch, output), buffered, spoil, sent()}, leaf_receives}), "none");
  expect("of nothing", bcast, {{buffered, copy(scratch, output), sent()}, leaf_receives});
}

TEST_F(HandWritten, AbsorbReducesWhenItCompletes) {
  call_.commutative = false;
  const auto absorbs = [](int peer, bool message_is_left) {
    return Steps{send(peer, input), absorb(peer, input, message_is_left), received(), sent()};
  };
  EXPECT_EQ(fault_in(allreduce, {absorbs(1, false), absorbs(0, true)}), "none");
  expect("of ranks 1,0", allreduce, {absorbs(1, true), absorbs(0, false)});
  expect("while it is being received", allreduce,
         {{send(1, input), absorb(1, input, false), copy(scratch, output), received(), sent()},
          absorbs(0, true)});
  expect("writes byte 4", allreduce,
         {{send(1, input), copy(scratch, input), absorb(1, scratch, false, scratch, 4), received(), sent()},
          absorbs(0, true)});
}

TEST(Bundles, LabelsMustTravelWithTheirBlocks) {
  const Decided decided("alltoallv -> han", {2, 2, 4}, {.bytes = size});
  const Scenario scenario{.node_ids = {0, 0, 1, 1}, .calls = {decided.workload}};
  EXPECT_EQ(interpret(scenario).fault, std::nullopt);
  const auto fault_of = [&](const Tampering& tampering) {
    return interpret(scenario, tampering).fault.value_or("none");
  };
  EXPECT_TRUE(fault_of([](int, std::uint64_t, Recording& phase) {
                phase.written.clear();
              }).contains("not in the bundle"));
  const auto one_byte_of_room = [](int, std::uint64_t, Recording& phase) {
    for (Step& step : phase.steps) {
      if (auto* receiving = std::get_if<Receive>(&step)) receiving->target = receiving->target.slice(0, 1);
    }
  };
  EXPECT_TRUE(fault_of(one_byte_of_room).contains("receives 1"));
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
      const Verdict verdict =
          interpret(drawn->scenario, [&](int rank, std::uint64_t segment, Recording& plan) {
            if (removed || rank != 2 || segment != 0 || victim >= plan.steps.size()) return;
            const Step& step = plan.steps[victim];
            if (std::holds_alternative<Wait>(step) || std::holds_alternative<Copy>(step)) return;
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
